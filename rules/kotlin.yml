id: kotlin-exception-not-thrown
language: kotlin
severity: error
message: An exception is created but never thrown
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it.
rule:
  kind: call_expression
  all:
    - has:
        kind: simple_identifier
        regex: '^[A-Z]\w*Exception$|^Exception$|^(Assertion|NotImplemented)Error$'
    - any:
        - all:
            - inside: {kind: statements}
            - any:
                - precedes:
                    pattern: $_
                    not: {any: [{kind: line_comment}, {kind: multiline_comment}]}
                    stopBy: end
                - inside: {inside: {kind: function_body}}
                - inside:
                    inside:
                      kind: control_structure_body
                      inside:
                        kind: if_expression
                        all:
                          - inside: {kind: statements}
                          - precedes:
                              pattern: $_
                              not: {any: [{kind: line_comment}, {kind: multiline_comment}]}
                              stopBy: end
        - inside:
            kind: control_structure_body
            inside:
              kind: if_expression
              all:
                - inside: {kind: statements}
                - precedes:
                    pattern: $_
                    not: {any: [{kind: line_comment}, {kind: multiline_comment}]}
                    stopBy: end
metadata:
  category: error-handling
  invalid:
    - |
      fun f() {
        if (n < 0) IllegalArgumentException("negative")
        g(n)
      }
    - |
      fun f() {
        if (n < 0) {
          IllegalArgumentException("negative")
        }
        g(n)
      }
  valid:
    - |
      fun f() {
        throw IllegalStateException("bad")
      }
    - |
      fun f() {
        val e = run { IllegalStateException("bad") }
      }
    - |
      fun f() {
        val e = if (a) { IOException() } else { null }
        g(e)
      }
---
id: kotlin-discarded-result
language: kotlin
severity: warning
message: The result of this call is thrown away
note: >-
  This function returns a new string or collection and leaves its receiver as it was. As a statement
  of its own it does nothing, so the old value stays in use. Assign the result, or use an in-place
  function such as `sortBy`.
rule:
  kind: call_expression
  all:
    - has:
        kind: navigation_expression
        has:
          kind: navigation_suffix
          regex: '\.(trimStart|trimEnd|trimIndent|lowercase|uppercase|removePrefix|removeSuffix|substring|sorted|sortedBy|sortedWith|sortedByDescending|sortedDescending|reversed|distinct|distinctBy|filterNotNull|(plus|minus)(Days|Hours|Minutes|Months))$'
    - inside: {kind: statements}
    - any:
        - precedes:
            pattern: $_
            not: {any: [{kind: line_comment}, {kind: multiline_comment}]}
            stopBy: end
        - inside: {inside: {kind: function_body}}
        - inside:
            inside:
              kind: control_structure_body
              inside:
                kind: if_expression
                all:
                  - inside: {kind: statements}
                  - precedes:
                      pattern: $_
                      not: {any: [{kind: line_comment}, {kind: multiline_comment}]}
                      stopBy: end
metadata:
  category: logic
  invalid:
    - |
      fun f() {
        s.lowercase()
        g(s)
      }
    - |
      fun f() {
        xs.sortedBy { it.n }
        g(xs)
      }
  valid:
    - |
      fun f() {
        val t = s.lowercase()
        g(t)
      }
    - |
      fun f() {
        g(xs.map { it.lowercase() })
      }
    - |
      fun f() {
        xs.sortBy { it.n }
        g(xs)
      }
---
id: kotlin-identical-operands
language: kotlin
severity: warning
message: Both sides of this operator are the same expression
note: >-
  The same expression stands on both sides, so the comparison has a fixed answer or the second test
  adds nothing. This usually comes from copying one side and not editing it, which leaves the other
  value unchecked. Name the value that was meant on one side.
rule:
  all:
    - any:
        - kind: equality_expression
        - kind: comparison_expression
        - kind: conjunction_expression
        - kind: disjunction_expression
    - has: {nthChild: 1, pattern: $SIDE}
    - has: {nthChild: 2, pattern: $SIDE}
    - not: {regex: '[("\''\\]|\+\+|--|^\w+ != \w+$'}
metadata:
  category: logic
  invalid:
    - |
      fun f() {
        val x = xs.find { id == id }
      }
    - |
      fun f() {
        val b = a.id == a.id
      }
    - |
      fun f() {
        val b = w > 0 && w > 0
      }
  valid:
    - |
      fun f() {
        val b = it.id == id
      }
    - |
      fun f() {
        val b = next() == next()
      }
    - |
      fun f() {
        val b = x != x
      }
---
id: kotlin-collection-changed-while-iterated
language: kotlin
severity: error
message: '`$ITEMS` is modified while a loop iterates over it'
note: >-
  The loop holds an iterator over the collection that this call changes. The next step throws
  `ConcurrentModificationException` or skips an element. Use `removeAll { ... }`, or loop over
  `toList()`.
rule:
  kind: call_expression
  all:
    - has:
        kind: navigation_expression
        all:
          - has: {kind: navigation_suffix, regex: '^\.(remove|add)$'}
          - has: {nthChild: 1, pattern: $ITEMS}
    - inside:
        any:
          - kind: for_statement
            has: {nthChild: 2, pattern: $ITEMS}
          - kind: lambda_literal
            inside:
              inside:
                inside:
                  kind: call_expression
                  has:
                    kind: navigation_expression
                    regex: '\.forEach$'
                    has: {nthChild: 1, pattern: $ITEMS}
        stopBy:
          any:
            - kind: for_statement
            - kind: while_statement
            - kind: do_while_statement
            - kind: lambda_literal
    - not:
        any:
          - precedes: {kind: jump_expression, not: {regex: '^continue|^return@forEach'}, stopBy: end}
          - inside:
              all:
                - not:
                    any:
                      - kind: for_statement
                      - kind: while_statement
                      - kind: do_while_statement
                      - kind: lambda_literal
                - precedes:
                    kind: jump_expression
                    not: {regex: '^continue|^return@forEach'}
                    stopBy: end
              stopBy:
                any:
                  - kind: for_statement
                  - kind: while_statement
                  - kind: do_while_statement
                  - kind: lambda_literal
    - not:
        inside: {kind: source_file, regex: 'Concurrent|CopyOnWrite|mutableStateList', stopBy: end}
metadata:
  category: logic
  invalid:
    - |
      fun f() {
        for (x in xs) { if (x.old) xs.remove(x) }
      }
    - |
      fun f() {
        xs.forEach { if (it.old) xs.remove(it) }
      }
  valid:
    - |
      fun f() {
        for (x in xs.toList()) { xs.remove(x) }
      }
    - |
      fun f() {
        for (x in xs) {
          if (x.old) {
            xs.remove(x)
            break
          }
        }
      }
