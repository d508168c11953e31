id: ruby-exception-not-raised
language: ruby
severity: error
message: An exception is created but never raised
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `raise` in front of it.
rule:
  kind: call
  all:
    - has: {field: method, regex: '^(new)$'}
    - has:
        field: receiver
        all: [{any: [{kind: constant}, {kind: scope_resolution}]}, {regex: '(Error|Exception)$'}]
    - any:
        - matches: not-last
        - inside:
            field: body
            all: [{any: [{kind: if_modifier}, {kind: unless_modifier}]}, {matches: not-last}]
        - inside:
            kind: then
            inside: {all: [{any: [{kind: if}, {kind: unless}]}, {matches: not-last}]}
utils:
  not-last:
    all:
      - inside: {any: [{kind: body_statement}, {kind: then}, {kind: program}]}
      - precedes:
          pattern: $_
          not:
            any:
              - kind: comment
              - kind: rescue
              - kind: ensure
              - kind: else
              - kind: heredoc_body
              - kind: empty_statement
          stopBy: end
metadata:
  category: error-handling
  invalid:
    - |
      def f(n)
        ArgumentError.new("negative") if n < 0
        g(n)
      end
    - |
      def f(n)
        unless n
          App::MissingError.new
        end
        g(n)
      end
  valid:
    - |
      raise ArgumentError.new("bad")
    - |
      def error
        ArgumentError.new("bad")
      end
    - |
      def error
        ArgumentError.new("bad")
        # done
      rescue
        nil
      end
---
id: ruby-or-with-bare-literal
language: ruby
severity: error
message: A bare literal after `||` is not compared with anything
note: >-
  `x == :a || :b` is always truthy, and `when :a || :b` only matches `:a`. The second literal is
  never compared with the value. Use `[:a, :b].include?(x)`, or `when :a, :b`.
rule:
  kind: binary
  all:
    - has: {field: operator, regex: '^(\|\||or)$'}
    - has: {field: right, any: [{kind: string}, {kind: simple_symbol}, {kind: integer}]}
    - any:
        - all:
            - has: {field: left, kind: binary, has: {field: operator, regex: '^(==|!=)$'}}
            - any:
                - inside:
                    field: condition
                    any:
                      - kind: if
                      - kind: elsif
                      - kind: unless
                      - kind: if_modifier
                      - kind: unless_modifier
                      - kind: while
                      - kind: conditional
        - all:
            - has: {field: left, any: [{kind: string}, {kind: simple_symbol}, {kind: integer}]}
            - inside: {kind: pattern}
metadata:
  category: logic
  invalid:
    - |
      f if x == :a || :b
    - |
      if x == "a" or "b"
        f
      end
    - |
      case x
      when 1 || 2 then f
      end
  valid:
    - |
      f if x == :a || x == :b
    - |
      label = x == 1 || "none"
    - |
      case x
      when :a, :b then f
      end
---
id: ruby-duplicate-hash-key
language: ruby
severity: warning
message: The key `$KEY` appears twice in this hash
note: >-
  An earlier entry of the same literal has this key with a different value. The later entry wins and
  the earlier value is silently lost. Correct the key, or delete the entry that is not wanted.
rule:
  kind: pair
  all:
    - inside: {not: {regex: '^(?:[^,]*,){200}'}}
    - has:
        field: key
        all:
          - any: [{kind: hash_key_symbol}, {kind: simple_symbol}, {kind: string}, {kind: integer}]
          - not: {regex: '[\\#]'}
          - pattern: $KEY
    - has: {field: value, pattern: $VALUE}
    - follows:
        kind: pair
        all: [{has: {field: key, pattern: $KEY}}, {not: {has: {field: value, pattern: $VALUE}}}]
        stopBy: end
metadata:
  category: logic
  invalid:
    - |
      h = { a: 1, b: 2, a: 3 }
    - |
      validates :name, if: :a?, if: :b?
  valid:
    - |
      h = { a: 1, b: { a: 2 } }
    - |
      h = { "a" => 1, a: 2 }
---
id: ruby-return-in-ensure
language: ruby
severity: warning
message: Returning from `ensure` swallows exceptions
note: >-
  An explicit `return` in `ensure` replaces whatever was leaving the method, an exception included.
  The caller sees a normal result and the failure is lost. Move the `return` out of the `ensure`
  clause.
rule:
  kind: return
  any:
    - inside: {matches: unguarded-ensure}
    - inside:
        field: body
        all:
          - any: [{kind: if_modifier}, {kind: unless_modifier}]
          - inside: {matches: unguarded-ensure}
utils:
  unguarded-ensure:
    kind: ensure
    not: {follows: {kind: rescue, not: {regex: '\braise\b'}, stopBy: end}}
metadata:
  category: error-handling
  invalid:
    - |
      def f
        g
      ensure
        return 1
      end
    - |
      def f
        g
      ensure
        return unless io
        io.close
      end
  valid:
    - |
      def f
        return g
      ensure
        close
      end
    - |
      def f
        g
      rescue => e
        log(e)
      ensure
        return 1
      end
---
id: ruby-array-changed-while-iterated
language: ruby
severity: warning
message: Elements are deleted from `$ITEMS` while iterating over it
note: >-
  Deleting the current element moves the rest down while `each` still advances. The element after
  each deleted one is skipped. Use `reject!` or `delete_if`.
rule:
  kind: call
  all:
    - has: {field: method, regex: '^(delete|delete_at)$'}
    - has: {field: receiver, pattern: $ITEMS}
    - has: {field: arguments, has: {kind: identifier, pattern: $ITEM}}
    - inside:
        all:
          - any: [{kind: block}, {kind: do_block}]
          - any:
              - all:
                  - inside: {has: {field: method, regex: '^(each)$'}}
                  - has:
                      field: parameters
                      all: [{has: {pattern: $ITEM}}, {not: {has: {nthChild: 2}}}]
              - all:
                  - inside: {has: {field: method, regex: '^(each_with_index)$'}}
                  - has: {field: parameters, has: {pattern: $ITEM}}
          - inside: {has: {field: receiver, pattern: $ITEMS, not: {regex: '(?i)set$'}}}
          - not: {has: {any: [{kind: break}, {kind: return}], stopBy: end}}
        stopBy: {any: [{kind: block}, {kind: do_block}]}
metadata:
  category: logic
  invalid:
    - |
      xs.each { |x| xs.delete(x) if x.old? }
    - |
      @xs.each_with_index do |x, i|
        @xs.delete_at(i) if x.nil?
      end
  valid:
    - |
      xs.dup.each { |x| xs.delete(x) }
    - |
      h.each { |k, v| h.delete(k) }
---
id: ruby-request-data-injection
language: ruby
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  all:
    - any: [{kind: string}, {kind: subshell}]
    - has: {kind: interpolation, regex: '^#\{\s*params(\[[^\]]+\])+(\.(to_s|strip|downcase))?\s*\}$'}
    - any:
        - kind: subshell
        - nthChild: 1
          inside:
            kind: argument_list
            inside:
              has:
                field: method
                regex: '^(where|order|reorder|having|group|joins|find_by_sql|execute|exec_query|select_all|update_all|system|exec|spawn)$'
metadata:
  category: security
  invalid:
    - |
      User.where("name = '#{params[:name]}'")
    - |
      `convert #{params[:file]} out.png`
    - |
      system("ping #{params[:a][:host]}")
  valid:
    - |
      User.where("name like ?", "%#{params[:q]}%")
    - |
      User.where("id = #{params[:id].to_i}")
    - |
      system("ls", "#{params[:dir]}")
