id: go-defer-before-error-check
language: go
severity: error
message: '`$VALUE` is used in `defer` before the error check'
note: >-
  The call above may fail and leave this value nil, but the error is only checked after the `defer`.
  On failure the function panics instead of returning the error. Move the `defer` below the error
  check.
rule:
  kind: defer_statement
  all:
    - has:
        kind: call_expression
        any:
          - has:
              field: function
              kind: selector_expression
              all:
                - has: {field: field, regex: '^(Close)$'}
                - has:
                    field: operand
                    kind: selector_expression
                    all:
                      - has: {field: field, regex: '^(Body)$'}
                      - has: {field: operand, pattern: $VALUE}
          - has:
              field: function
              kind: selector_expression
              all:
                - has: {field: field, regex: '^(Close|Rollback)$'}
                - has: {field: operand, kind: identifier, pattern: $VALUE}
    - follows:
        all:
          - any: [{kind: short_var_declaration}, {kind: assignment_statement}]
          - has:
              field: left
              all: [{has: {nthChild: 1, pattern: $VALUE}}, {has: {nthChild: 2, pattern: $ERR}}]
          - has:
              field: right
              regex: '^[\w.()]*\.(Get|Post|PostForm|Head|Do|Query|QueryContext|Queryx|Prepare|PrepareContext|Begin|BeginTx|Dial|DialTimeout|DialContext|Listen|Accept|NewReader)\('
        stopBy: {not: {any: [{kind: comment}, {regex: '^\s*$'}]}}
    - precedes:
        kind: if_statement
        all:
          - has: {field: condition, pattern: '$ERR != nil'}
          - not: {has: {field: initializer, pattern: $_}}
        stopBy: {not: {any: [{kind: comment}, {regex: '^\s*$'}]}}
metadata:
  category: 'null'
  invalid:
    - |
      package a

      func f() {
        resp, err := client.Do(req)
        defer resp.Body.Close()
        if err != nil {
          return
        }
      }
    - |
      package a

      func f() {
        rows, err := db.Query(q)
        // tidy up
        defer rows.Close()
        if err != nil {
          return
        }
      }
  valid:
    - |
      package a

      func f() {
        resp, err := http.Get(u)
        if err != nil {
          return
        }
        defer resp.Body.Close()
      }
    - |
      package a

      func f() {
        file, err := os.Open(p)
        defer file.Close()
        if err != nil {
          return
        }
      }
---
id: go-waitgroup-add-in-goroutine
language: go
severity: error
message: '`$GROUP.Add` is called inside the goroutine it counts'
note: >-
  The goroutine may not have started when `Wait` runs, so the counter can still be zero. `Wait` then
  returns before the work is done. Call `Add` before the `go` statement.
rule:
  kind: expression_statement
  all:
    - has:
        kind: call_expression
        all:
          - has:
              field: function
              kind: selector_expression
              all:
                - has: {field: field, regex: '^(Add)$'}
                - has: {field: operand, pattern: $GROUP}
          - has: {field: arguments, regex: '^\(1\)$'}
    - inside:
        kind: statement_list
        inside:
          inside:
            kind: func_literal
            inside:
              inside:
                kind: go_statement
                not:
                  follows:
                    kind: expression_statement
                    has:
                      kind: call_expression
                      has:
                        field: function
                        kind: selector_expression
                        all:
                          - has: {field: field, regex: '^(Add)$'}
                          - has: {field: operand, pattern: $GROUP}
                    stopBy: end
    - any:
        - precedes:
            all:
              - any: [{kind: defer_statement}, {kind: expression_statement}]
              - has:
                  kind: call_expression
                  has:
                    field: function
                    kind: selector_expression
                    all:
                      - has: {field: field, regex: '^(Done)$'}
                      - has: {field: operand, pattern: $GROUP}
            stopBy: end
        - follows:
            all:
              - any: [{kind: defer_statement}, {kind: expression_statement}]
              - has:
                  kind: call_expression
                  has:
                    field: function
                    kind: selector_expression
                    all:
                      - has: {field: field, regex: '^(Done)$'}
                      - has: {field: operand, pattern: $GROUP}
            stopBy: end
    - not:
        precedes:
          any: [{kind: go_statement}, {has: {kind: go_statement, stopBy: end}}]
          stopBy: end
metadata:
  category: concurrency
  invalid:
    - |
      package a

      func f() {
        go func() {
          wg.Add(1)
          defer wg.Done()
          work()
        }()
      }
    - |
      package a

      func f() {
        go func(n int) {
          defer s.wg.Done()
          s.wg.Add(1)
        }(1)
      }
  valid:
    - |
      package a

      func f() {
        wg.Add(1)
        go func() {
          defer wg.Done()
        }()
      }
    - |
      package a

      func f() {
        go func() {
          defer wg.Done()
          wg.Add(1)
          go worker(wg)
        }()
      }
    - |
      package a

      func f() {
        go func() {
          count.Add(1)
        }()
      }
    - |
      package a

      func f() {
        wg.Add(1)
        go func() {
          defer wg.Done()
          wg.Add(1)
          spawn(wg)
        }()
      }
---
id: go-missing-return-after-http-error
language: go
severity: error
message: The handler keeps running after sending an error
note: >-
  Sending an error response does not stop the handler. The code after this `if` still runs for the
  rejected request and writes a second response. Add `return` after this call.
rule:
  kind: expression_statement
  all:
    - has:
        kind: call_expression
        any:
          - all:
              - has: {field: function, regex: '^http\.(Error|NotFound)$'}
              - has: {field: arguments, has: {nthChild: 1, pattern: $W}}
          - all:
              - has:
                  field: function
                  kind: selector_expression
                  all:
                    - has:
                        field: field
                        regex: '^(JSON|String|AbortWithStatus|AbortWithStatusJSON|AbortWithError)$'
                    - has: {field: operand, kind: identifier, pattern: $W}
              - has:
                  field: arguments
                  has:
                    nthChild: 1
                    regex: '^([45]\d\d|http\.Status(BadRequest|Unauthorized|Forbidden|NotFound|InternalServerError))$'
    - not:
        precedes:
          all:
            - not: {any: [{kind: comment}, {regex: '^\s*$'}]}
            - not: {regex: '^(log|slog|logger|fmt)\.(Print|Error|Warn|Info|Debug)'}
          stopBy: end
    - inside:
        inside:
          kind: block
          inside:
            field: consequence
            kind: if_statement
            all:
              - not: {has: {field: alternative, pattern: $_}}
              - precedes:
                  all: [{not: {kind: comment}}, {has: {kind: identifier, pattern: $W, stopBy: end}}]
                  stopBy: {kind: return_statement}
metadata:
  category: error-handling
  invalid:
    - |
      package a

      func f() {
        if err != nil {
          http.Error(w, "no", 400)
        }
        w.Write(b)
      }
    - |
      package a

      func f() {
        if !ok {
          c.JSON(http.StatusForbidden, body)
          log.Println("denied")
        }
        c.JSON(200, data)
      }
  valid:
    - |
      package a

      func f() {
        if err != nil {
          http.Error(w, "no", 400)
          return
        }
        w.Write(b)
      }
    - |
      package a

      func f() {
        if err != nil {
          http.Error(w, "no", 500)
        }
      }
    - |
      package a

      func f() {
        if bad {
          http.Error(w, "no", 400)
        } else {
          w.Write(b)
        }
        flush(w)
      }
---
id: go-discarded-result
language: go
severity: warning
message: The result of this call is thrown away
note: >-
  This function returns a new value and leaves its input as it was. As a statement of its own it
  does nothing, so the old value stays in use. Assign or return the result.
rule:
  kind: call_expression
  all:
    - inside: {kind: expression_statement}
    - any:
        - has:
            field: function
            regex: '^((strings|bytes)\.(Trim\w*|Replace|ReplaceAll|ToLower|ToUpper|Join)|(filepath|path)\.(Join|Clean)|fmt\.Sprint(f|ln)?|context\.WithValue|slices\.(Delete|DeleteFunc|Insert|Compact)|(r|req|request)\.WithContext)$'
        - has:
            field: function
            kind: selector_expression
            has: {field: field, regex: '^(AddDate)$'}
        - all:
            - has:
                field: function
                kind: selector_expression
                has: {field: field, regex: '^(Add)$'}
            - has:
                field: arguments
                regex: '^\((-?\w+ ?\* ?)?-?time\.(Second|Minute|Hour)( ?\* ?\w+)?\)$'
            - not: {has: {field: function, regex: '(?i)clock|mock|clk|fake'}}
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        strings.TrimSpace(s)
      }
    - |
      package a

      func f() {
        req.WithContext(ctx)
      }
    - |
      package a

      func f() {
        expiry.Add(2 * time.Hour)
      }
  valid:
    - |
      package a

      func f() {
        s = strings.TrimSpace(s)
      }
    - |
      package a

      func f() {
        wg.Add(1)
      }
    - |
      package a

      func f() {
        clock.Add(time.Hour)
      }
---
id: go-error-not-returned
language: go
severity: error
message: An error is created but never returned
note: >-
  This statement builds an error value and drops it. The function carries on and its caller never
  hears of the failure. Return the error, or log it if that was the intent.
rule:
  kind: call_expression
  all:
    - inside: {kind: expression_statement}
    - has:
        field: function
        regex: '^(fmt\.Errorf|errors\.(New|Errorf|Wrap|Wrapf|WithMessage|WithStack|Join)|status\.Errorf?)$'
metadata:
  category: error-handling
  invalid:
    - |
      package a

      func f() {
        if err != nil {
          fmt.Errorf("open: %w", err)
        }
      }
    - |
      package a

      func f() {
        errors.Wrap(err, "open")
      }
  valid:
    - |
      package a

      func f() {
        err = fmt.Errorf("bad")
      }
    - |
      package a

      func f() {
        log.Errorf("bad")
      }
---
id: go-identical-operands
language: go
severity: warning
message: Both sides of this operator are the same expression
note: >-
  The same expression stands on both sides, so the comparison has a fixed answer or the second test
  adds nothing. This usually comes from copying one side and not editing it, which leaves the other
  value unchecked. Name the value that was meant on one side.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=|==|!=)$'}
    - has: {field: right, pattern: $SIDE}
    - any:
        - all:
            - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=)$'}
            - has: {field: left, pattern: $SIDE}
        - all:
            - has: {field: operator, regex: '^(==|!=)$'}
            - has:
                field: left
                all:
                  - any:
                      - kind: selector_expression
                      - kind: call_expression
                      - kind: index_expression
                  - pattern: $SIDE
        - all:
            - has: {field: operator, regex: '^(&&)$'}
            - has:
                field: left
                kind: binary_expression
                all:
                  - has: {field: operator, regex: '^(&&)$'}
                  - has: {field: right, pattern: $SIDE}
        - all:
            - has: {field: operator, regex: '^(\|\|)$'}
            - has:
                field: left
                kind: binary_expression
                all:
                  - has: {field: operator, regex: '^(\|\|)$'}
                  - has: {field: right, pattern: $SIDE}
    - not: {has: {matches: effect, stopBy: end}}
    - not: {any: [{regex: '\\'}, {has: {field: right, regex: '^([0-9.]+|[A-Z_0-9]+|true|false)$'}}]}
utils:
  effect:
    any:
      - kind: unary_expression
        has: {field: operator, regex: '^(<-)$'}
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        _ = a.ID == a.ID
      }
    - |
      package a

      func f() {
        _ = xs[i].N < xs[i].N
      }
    - |
      package a

      func f() {
        _ = len(a) != len(a)
      }
    - |
      package a

      func f() {
        _ = a == nil || a == nil
      }
  valid:
    - |
      package a

      func f() {
        _ = x != x
      }
    - |
      package a

      func f() {
        _ = a.ID == b.ID
      }
    - |
      package a

      func f() {
        _ = <-c && <-c
      }
---
id: go-repeated-condition
language: go
severity: warning
message: This condition repeats an earlier one in the chain
note: >-
  An earlier branch of the same `if` chain tests exactly this condition, so this branch can never
  run. Change the condition to the case that was meant, or merge the two branches.
rule:
  all:
    - any:
        - kind: binary_expression
        - kind: call_expression
        - kind: unary_expression
        - kind: selector_expression
        - kind: identifier
    - inside:
        field: condition
        kind: if_statement
        all:
          - inside: {field: alternative, kind: if_statement}
          - not: {has: {field: initializer, pattern: $_}}
    - pattern: $COND
    - not: {any: [{regex: '\\'}, {matches: effect}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        inside:
          kind: if_statement
          has: {field: condition, pattern: $COND}
          stopBy:
            any:
              - not: {inside: {field: alternative, kind: if_statement}}
              - has: {field: initializer, pattern: $_}
utils:
  effect:
    any:
      - kind: unary_expression
        has: {field: operator, regex: '^(<-)$'}
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        if a == 1 {
        } else if a == 1 {
        }
      }
    - |
      package a

      func f() {
        if err != nil {
        } else if n == 0 {
        } else if err != nil {
        }
      }
  valid:
    - |
      package a

      func f() {
        if a == 1 {
        } else if a == 2 {
        }
      }
    - |
      package a

      func f() {
        if err := f(); err != nil {
        } else if err := g(); err != nil {
        }
      }
---
id: go-deferred-lock
language: go
severity: error
message: The deferred call does not release the lock just taken
note: >-
  The mutex is locked on the line above, and this `defer` locks it again or uses the unlock of the
  other mode. When the function returns it deadlocks or crashes. Pair `Lock` with `Unlock` and
  `RLock` with `RUnlock`.
rule:
  kind: defer_statement
  any:
    - all:
        - has:
            kind: call_expression
            has:
              field: function
              kind: selector_expression
              all:
                - has: {field: field, regex: '^(Lock|RLock|RUnlock)$'}
                - has: {field: operand, pattern: $MUTEX}
        - follows:
            kind: expression_statement
            has:
              kind: call_expression
              has:
                field: function
                kind: selector_expression
                all:
                  - has: {field: field, regex: '^(Lock)$'}
                  - has: {field: operand, pattern: $MUTEX}
            stopBy: {not: {any: [{kind: comment}, {regex: '^\s*$'}]}}
    - all:
        - has:
            kind: call_expression
            has:
              field: function
              kind: selector_expression
              all:
                - has: {field: field, regex: '^(Lock|RLock|Unlock)$'}
                - has: {field: operand, pattern: $MUTEX}
        - follows:
            kind: expression_statement
            has:
              kind: call_expression
              has:
                field: function
                kind: selector_expression
                all:
                  - has: {field: field, regex: '^(RLock)$'}
                  - has: {field: operand, pattern: $MUTEX}
            stopBy: {not: {any: [{kind: comment}, {regex: '^\s*$'}]}}
metadata:
  category: concurrency
  invalid:
    - |
      package a

      func f() {
        mu.Lock()
        defer mu.Lock()
      }
    - |
      package a

      func f() {
        s.mu.RLock()
        defer s.mu.Unlock()
      }
  valid:
    - |
      package a

      func f() {
        mu.Lock()
        defer mu.Unlock()
      }
    - |
      package a

      func f() {
        mu.Unlock()
        defer mu.Lock()
      }
    - |
      package a

      func f() {
        a.Lock()
        defer b.RUnlock()
      }
---
id: go-deferred-elapsed-time
language: go
severity: warning
message: '`time.Since` is evaluated when `defer` is reached'
note: >-
  The arguments of a deferred call are evaluated at once, not when the function returns. The
  duration recorded is therefore close to zero. Wrap the call: `defer func() { ... }()`.
rule:
  kind: defer_statement
  has:
    kind: call_expression
    has:
      field: arguments
      has:
        kind: call_expression
        has: {field: function, regex: '^time\.Since$'}
        stopBy: {kind: func_literal}
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        defer record(time.Since(start))
      }
    - |
      package a

      func f() {
        defer h.Observe(time.Since(start).Seconds())
      }
  valid:
    - |
      package a

      func f() {
        defer func() { record(time.Since(start)) }()
      }
    - |
      package a

      func f() {
        defer record(time.Now())
      }
    - |
      package a

      func f() {
        defer run(func() { record(time.Since(start)) })
      }
---
id: go-break-leaves-only-select
language: go
severity: error
message: This `break` leaves the `select`, not the loop
note: >-
  An unlabelled `break` inside `select` ends only the `select`. The loop goes round again and spins
  on the finished channel instead of stopping. Use `return`, or `break` with a label on the loop.
rule:
  kind: break_statement
  regex: '^break$'
  all:
    - inside:
        inside:
          kind: communication_case
          all:
            - has: {field: communication, regex: '(?i)^<-.*(done\(\)|done|quit|stop|stopch)$'}
            - inside:
                kind: select_statement
                all:
                  - not: {precedes: {not: {any: [{kind: comment}, {regex: '^\s*$'}]}, stopBy: end}}
                  - inside: {inside: {inside: {kind: for_statement, regex: '^for\s*\{'}}}
    - not: {follows: {kind: assignment_statement, stopBy: end}}
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        for {
          select {
          case <-ctx.Done():
            break
          case j := <-jobs:
            run(j)
          }
        }
      }
    - |
      package a

      func f() {
        for {
          select {
          case <-s.quit:
            log.Print("bye")
            break
          }
        }
      }
  valid:
    - |
      package a

      func f() {
        loop:
        for {
          select {
          case <-ctx.Done():
            break loop
          }
        }
      }
    - |
      package a

      func f() {
        for {
          select {
          case <-ctx.Done():
            break
          }
          if ctx.Err() != nil {
            return
          }
        }
      }
---
id: go-append-after-sized-make
language: go
severity: warning
message: Appending to `$SLICE` leaves zero values in front
note: >-
  `make([]T, n)` creates a slice that already holds `n` zero values, and `append` adds after them.
  The result is twice as long as intended and starts with empty entries. Write `make([]T, 0, n)`, or
  assign by index.
rule:
  kind: assignment_statement
  all:
    - has: {field: left, has: {kind: identifier, pattern: $SLICE}}
    - has:
        field: right
        has:
          kind: call_expression
          all:
            - has: {field: function, regex: '^append$'}
            - has: {field: arguments, has: {nthChild: 1, pattern: $SLICE}}
    - inside:
        kind: for_statement
        all:
          - has: {kind: range_clause, has: {field: right, pattern: $SOURCE}}
          - follows:
              kind: short_var_declaration
              all:
                - has: {field: left, has: {pattern: $SLICE}}
                - has:
                    field: right
                    has:
                      kind: call_expression
                      all:
                        - has: {field: function, regex: '^make$'}
                        - has:
                            field: arguments
                            all:
                              - has: {nthChild: 1, kind: slice_type}
                              - has:
                                  nthChild: 2
                                  kind: call_expression
                                  all:
                                    - has: {field: function, regex: '^len$'}
                                    - has: {field: arguments, has: {pattern: $SOURCE}}
                              - not: {has: {nthChild: 3}}
                - not:
                    precedes:
                      has:
                        any:
                          - kind: assignment_statement
                            has:
                              field: left
                              has: {kind: index_expression, has: {field: operand, pattern: $SLICE}}
                          - kind: call_expression
                            all:
                              - has: {field: function, regex: '^copy$|Read|Put'}
                              - has: {field: arguments, has: {pattern: $SLICE, stopBy: end}}
                          - kind: slice_expression
                            has: {field: operand, pattern: $SLICE}
                        stopBy: end
                      stopBy: end
              stopBy: end
          - not:
              has:
                all:
                  - any: [{kind: index_expression}, {kind: slice_expression}]
                  - has: {field: operand, pattern: $SLICE}
                stopBy: end
        stopBy: {any: [{kind: for_statement}, {kind: func_literal}]}
metadata:
  category: logic
  invalid:
    - |
      package a

      func f() {
        out := make([]int, len(in))
        for _, v := range in {
          out = append(out, v)
        }
      }
    - |
      package a

      func f() {
        keys := make([]string, len(s.m))
        n := 0
        for k := range s.m {
          if k != "" {
            keys = append(keys, k)
          }
        }
      }
  valid:
    - |
      package a

      func f() {
        out := make([]int, 0, len(in))
        for _, v := range in {
          out = append(out, v)
        }
      }
    - |
      package a

      func f() {
        out := make([]int, len(in))
        copy(out, in)
        for _, v := range in {
          out = append(out, v)
        }
      }
---
id: go-nil-dereferenced-in-check
language: go
severity: error
message: '`$VALUE` is dereferenced exactly when it is nil'
note: >-
  With `p == nil && p.field` or `p != nil || p.field`, the right side runs only when the pointer is
  nil, and then it panics. The logical operator is the wrong way round. Write `p == nil || ...` or
  `p != nil && ...`.
rule:
  kind: binary_expression
  all:
    - any:
        - all:
            - has: {field: operator, regex: '^(&&)$'}
            - has: {field: left, pattern: '$VALUE == nil'}
        - all:
            - has: {field: operator, regex: '^(\|\|)$'}
            - has: {field: left, pattern: '$VALUE != nil'}
    - has:
        field: right
        any:
          - kind: selector_expression
            all:
              - has: {field: operand, pattern: $VALUE}
              - any:
                  - not: {inside: {field: function, kind: call_expression}}
                  - has: {field: field, regex: '^(Error)$'}
          - has:
              kind: selector_expression
              all:
                - has: {field: operand, pattern: $VALUE}
                - any:
                    - not: {inside: {field: function, kind: call_expression}}
                    - has: {field: field, regex: '^(Error)$'}
              stopBy: end
metadata:
  category: 'null'
  invalid:
    - |
      package a

      func f() {
        _ = p == nil && p.ok
      }
    - |
      package a

      func f() {
        _ = resp != nil || resp.StatusCode == 200
      }
    - |
      package a

      func f() {
        _ = err == nil && err.Error() == "x"
      }
  valid:
    - |
      package a

      func f() {
        _ = p != nil && p.ok
      }
    - |
      package a

      func f() {
        _ = p == nil || p.ok
      }
    - |
      package a

      func f() {
        _ = p == nil && p.GetName() == ""
      }
---
id: go-wrong-time-layout
language: go
severity: error
message: This is not a Go time layout
note: >-
  Go layouts spell out the reference time `2006-01-02 15:04:05`; letters such as `YYYY` or `%Y` are
  copied as they are, and `2006-02-01` puts the day before the month. Dates come out wrong or fail
  to parse. Write the layout with the reference time, such as `2006-01-02`.
rule:
  kind: call_expression
  all:
    - any:
        - has: {field: function, kind: selector_expression, has: {field: field, regex: '^(Format)$'}}
        - has: {field: function, regex: '^time\.Parse(InLocation)?$'}
    - has:
        field: arguments
        has:
          nthChild: 1
          kind: interpreted_string_literal
          any:
            - regex: '2006-02-01'
            - regex: '(?i)yyyy[-/]?mm|dd[-/.]mm|mm/dd|%Y-%m'
              inside:
                inside:
                  has:
                    field: function
                    regex: '^time\.|\.(UTC|Local)\(\)\.Format$|(At|Time|Date)\.Format$'
metadata:
  category: api-misuse
  invalid:
    - |
      package a

      func f() {
        _ = time.Now().Format("YYYY-MM-DD")
      }
    - |
      package a

      func f() {
        t, err := time.Parse("2006-02-01", s)
      }
  valid:
    - |
      package a

      func f() {
        _ = time.Now().Format("2006-01-02")
      }
    - |
      package a

      func f() {
        _ = cell.Format("yyyy-mm-dd")
      }
---
id: go-request-data-injection
language: go
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  kind: call_expression
  all:
    - any:
        - has:
            field: function
            kind: selector_expression
            has:
              field: field
              regex: '^(Query|QueryRow|Exec|QueryContext|QueryRowContext|ExecContext|Raw)$'
        - all:
            - has: {field: function, regex: '^exec\.Command(Context)?$'}
            - has: {field: arguments, regex: 'sh", "-c"'}
    - has:
        field: arguments
        has:
          all:
            - matches: splice
            - any:
                - regex: '(?i)"\s*(select|insert|update|delete) '
                - inside: {regex: 'sh", "-c"'}
            - has:
                kind: call_expression
                has:
                  field: function
                  regex: '^(r|req|request)\.(FormValue|PostFormValue|PathValue|URL\.Query\(\)\.Get)$|^(c|ctx)\.(Query|Param|PostForm|QueryParam)$'
                stopBy:
                  not: {any: [{matches: splice}, {kind: argument_list, inside: {matches: splice}}]}
utils:
  splice:
    any:
      - kind: binary_expression
      - kind: call_expression
        has: {field: function, regex: '^fmt\.Sprintf$'}
metadata:
  category: security
  invalid:
    - |
      package a

      func f() {
        db.Query("select a from t where b = " + r.FormValue("b"))
      }
    - |
      package a

      func f() {
        db.ExecContext(ctx, fmt.Sprintf("delete from t where id = %s", c.Param("id")))
      }
    - |
      package a

      func f() {
        exec.Command("sh", "-c", "ping "+r.URL.Query().Get("host"))
      }
  valid:
    - |
      package a

      func f() {
        db.Query("select a from t where b = ?", r.FormValue("b"))
      }
    - |
      package a

      func f() {
        db.Query("select a from t order by " + column(r.FormValue("b")))
      }
    - |
      package a

      func f() {
        db.Query("select a from t where b like ?", "%"+r.FormValue("b"))
      }
