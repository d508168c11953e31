id: swift-nan-comparison
language: swift
severity: error
message: Comparing with NaN always gives the same answer
note: >-
  NaN is unequal to everything, itself included, so `==` is always false and `!=` always true. The
  invalid value this test looks for is never found. Use the `isNaN` property.
rule:
  all:
    - any: [{kind: equality_expression}, {kind: infix_expression}]
    - regex: '^[\w.]+ [=!]= (Double|Float|CGFloat|TimeInterval)\.nan\b'
metadata:
  category: logic
  invalid:
    - |
      func f() {
        if x == Double.nan { g() }
      }
    - |
      func f() {
        if size.width != CGFloat.nan { g() }
      }
  valid:
    - |
      func f() {
        if x.isNaN { g() }
      }
    - |
      func f() {
        if x == Double.infinity { g() }
      }
---
id: swift-sync-on-own-queue
language: swift
severity: error
message: '`sync` on the main queue from the main queue deadlocks'
note: >-
  This closure already runs on the main queue, and `sync` waits for that same queue to become free.
  It never does, so the app hangs or traps. Run the code directly, or use `async`.
rule:
  kind: call_expression
  all:
    - has: {kind: navigation_expression, regex: '^DispatchQueue\.main\.sync$'}
    - any:
        - inside:
            kind: lambda_literal
            inside:
              inside:
                kind: call_expression
                regex: '^DispatchQueue\.main\.(async|sync|asyncAfter)\b'
            stopBy: {any: [{kind: lambda_literal}, {kind: function_declaration}]}
        - inside:
            kind: function_declaration
            has: {field: name, regex: '^view(DidLoad|(Will|Did)(Appear|Disappear))$'}
            stopBy: {any: [{kind: lambda_literal}, {kind: function_declaration}]}
metadata:
  category: concurrency
  invalid:
    - |
      func f() {
        DispatchQueue.main.async { DispatchQueue.main.sync { g() } }
      }
    - |
      class A { func viewDidLoad() { DispatchQueue.main.sync { g() } } }
  valid:
    - |
      func f() {
        DispatchQueue.global().async { DispatchQueue.main.sync { g() } }
      }
    - |
      func f() {
        DispatchQueue.main.async { worker.async { DispatchQueue.main.sync { g() } } }
      }
---
id: swift-closed-range-to-count
language: swift
severity: error
message: The loop runs one step past the last index
note: >-
  `...items.count` includes the count itself, which is not a valid index. The last pass indexes out
  of range and traps. Use `..<items.count` or `items.indices`.
rule:
  kind: range_expression
  regex: '\.\.\.\s*[\w.]+\.count$'
  all:
    - has: {field: end, has: {field: target, pattern: $ITEMS}}
    - inside:
        kind: for_statement
        all:
          - has: {field: item, has: {pattern: $I}}
          - has:
              kind: statements
              all:
                - has:
                    kind: call_expression
                    all:
                      - has: {nthChild: 1, pattern: $ITEMS}
                      - has: {kind: call_suffix, regex: '^\[\w+\]$', has: {pattern: $I, stopBy: end}}
                    stopBy: end
                - not: {regex: '\b(if|guard)\b[^{]*(count|<|==)'}
metadata:
  category: logic
  invalid:
    - |
      func f() {
        for i in 0...xs.count { g(xs[i]) }
      }
    - |
      func f() {
        for n in 1...rows.count { total += rows[n].size }
      }
  valid:
    - |
      func f() {
        for i in 0..<xs.count { g(xs[i]) }
      }
    - |
      func f() {
        for i in 1...xs.count { g(xs[i - 1]) }
      }
    - |
      func f() {
        for i in 0...xs.count { if i < xs.count { g(xs[i]) } }
      }
---
id: swift-remove-while-indexing
language: swift
severity: error
message: Removing from `$ITEMS` leaves the loop with stale indices
note: >-
  The indices were fixed before the loop began, but each removal shortens the array. Later passes
  hit the wrong element or trap out of range. Use `removeAll(where:)`, or walk the indices in
  reverse.
rule:
  kind: call_expression
  pattern: '$ITEMS.remove(at: $I)'
  inside:
    kind: for_statement
    all:
      - has: {field: item, has: {pattern: $I, stopBy: end}}
      - has:
          field: collection
          any:
            - pattern: '$ITEMS.indices'
            - pattern: '$ITEMS.enumerated()'
            - kind: range_expression
              regex: '^0\s*\.\.<'
              has: {field: end, pattern: '$ITEMS.count'}
      - not:
          any:
            - has: {kind: control_transfer_statement, regex: '^(break|return|throw)', stopBy: end}
            - regex: '^for[^{]*(\{\s*if|where)[^{]*=='
    stopBy: {any: [{kind: for_statement}, {kind: while_statement}, {kind: lambda_literal}]}
metadata:
  category: logic
  invalid:
    - |
      func f() {
        for i in 0..<xs.count { if xs[i].old { xs.remove(at: i) } }
      }
    - |
      func f() {
        for (i, x) in xs.enumerated() { if x.old { xs.remove(at: i) } }
      }
  valid:
    - |
      func f() {
        for i in xs.indices.reversed() { xs.remove(at: i) }
      }
    - |
      func f() {
        for i in 0..<xs.count {
          if xs[i].old {
            xs.remove(at: i)
            break
          }
        }
      }
