id: rust-guard-dropped-at-once
language: rust
severity: error
message: '`let _` drops this guard immediately'
note: >-
  `_` is not a variable, so the guard or permit is released at the end of this statement. The code
  below runs without the protection it seems to have. Bind it to a name such as `_guard`.
rule:
  kind: let_declaration
  regex: '^let _ ='
  all:
    - has:
        field: value
        regex: '\.((lock|lock_owned|acquire|acquire_owned)\(\)\s*\.await(\?|\s*\.unwrap\(\)|\s*\.expect\("[^"]*"\))?|entered\(\))$|(?i:span)\w*\.enter\(\)$'
    - precedes:
        not: {any: [{kind: line_comment}, {kind: block_comment}, {regex: '^(\}|Ok\(\(\)\))$'}]}
        stopBy: end
metadata:
  category: concurrency
  invalid:
    - |
      fn f() {
          let _ = m.lock().await;
          work();
      }
    - |
      fn f() {
          let _ = sem.acquire().await.unwrap();
          work();
      }
    - |
      fn f() {
          let _ = span.enter();
          work();
      }
  valid:
    - |
      fn f() {
          let _guard = m.lock().await;
          work();
      }
    - |
      fn f() {
          let _ = m.lock().await.insert(1);
          work();
      }
    - |
      fn f() {
          let _ = gate.acquire().await;
      }
---
id: rust-identical-operands
language: rust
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
                all: [{any: [{kind: field_expression}, {kind: call_expression}]}, {pattern: $SIDE}]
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
      - kind: await_expression
      - kind: macro_invocation
      - kind: try_expression
      - kind: block
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  invalid:
    - |
      fn f() {
          let b = self.id == self.id;
      }
    - |
      fn f() {
          let b = a.len() != a.len();
      }
    - |
      fn f() {
          let b = w > 0 && w > 0;
      }
  valid:
    - |
      fn f() {
          let b = x != x;
      }
    - |
      fn f() {
          let b = self.id == other.id;
      }
    - |
      fn f() {
          let b = it.next() == it.next();
      }
---
id: rust-repeated-condition
language: rust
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
        - kind: field_expression
    - inside: {field: condition, kind: if_expression, inside: {kind: else_clause}}
    - pattern: $COND
    - not: {any: [{regex: '[\\]'}, {matches: effect}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        inside:
          kind: if_expression
          has: {field: condition, pattern: $COND}
          stopBy:
            not: {any: [{kind: else_clause}, {kind: if_expression, inside: {kind: else_clause}}]}
utils:
  effect:
    any:
      - kind: await_expression
      - kind: macro_invocation
      - kind: try_expression
      - kind: block
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  invalid:
    - |
      fn f() {
          if a == 1 { g() } else if a == 1 { h() }
      }
    - |
      fn f() {
          if s.starts_with("a") { g() } else if b { h() } else if s.starts_with("a") { i() }
      }
  valid:
    - |
      fn f() {
          if a == 1 { g() } else if a == 2 { h() }
      }
    - |
      fn f() {
          if p.eat() { g() } else if p.eat() { h() }
      }
    - |
      fn f() {
          if s == "a" { g() } else if s == "b" { h() }
      }
---
id: rust-inclusive-range-to-len
language: rust
severity: error
message: The loop runs one step past the last index
note: >-
  `..=items.len()` includes the length itself, which is not a valid index. The last pass indexes out
  of bounds and panics. Use `..items.len()`.
rule:
  kind: range_expression
  pattern: '$START..=$ITEMS.len()'
  inside:
    field: value
    kind: for_expression
    all:
      - has: {field: pattern, pattern: $I}
      - has:
          field: body
          all:
            - has: {kind: index_expression, pattern: '$ITEMS[$I]', stopBy: end}
            - not:
                has:
                  all:
                    - any: [{kind: if_expression}, {kind: match_expression}]
                    - regex: '^(if|match)[^{]*(len\(\)|<|==)'
                  stopBy: end
metadata:
  category: logic
  invalid:
    - |
      fn f() {
          for i in 0..=v.len() { g(v[i]); }
      }
    - |
      fn f() {
          for i in 1..=self.v.len() { sum += self.v[i]; }
      }
  valid:
    - |
      fn f() {
          for i in 0..v.len() { g(v[i]); }
      }
    - |
      fn f() {
          for i in 0..=v.len() { g(&v[..i]); }
      }
    - |
      fn f() {
          for i in 0..=v.len() { if i < v.len() { g(v[i]); } }
      }
---
id: rust-pointer-into-temporary-cstring
language: rust
severity: error
message: This pointer outlives the temporary `CString`
note: >-
  The `CString` is a temporary that is freed at the end of the `let` statement. The stored pointer
  dangles before it is first used. Bind the `CString` to a variable and take the pointer from that.
rule:
  kind: let_declaration
  has:
    field: value
    regex: '(?s)^(std::ffi::|ffi::)?CString::new\(.*\)\s*(\?|\.unwrap\(\)|\.expect\([^()]*\))\s*\.as_ptr\(\)( as [^;]*)?$'
metadata:
  category: resource
  invalid:
    - |
      fn f() {
          let p = CString::new(name).unwrap().as_ptr();
      }
    - |
      fn f() {
          let p = CString::new(name)?.as_ptr() as *const u8;
      }
  valid:
    - |
      fn f() {
          let s = CString::new(name).unwrap();
          let p = s.as_ptr();
      }
    - |
      fn f() {
          let n = unsafe { puts(CString::new(name).unwrap().as_ptr()) };
      }
---
id: rust-unwrap-of-known-failure
language: rust
severity: error
message: '`$VALUE` is unwrapped where it is known to be empty'
note: >-
  The enclosing `if` has just established that this value is `None` or `Err`. Unwrapping it here
  always panics. The condition is probably inverted; `if let` avoids the separate test.
rule:
  kind: call_expression
  all:
    - has:
        field: function
        kind: field_expression
        all:
          - has: {field: field, regex: '^(unwrap)$'}
          - has:
              field: value
              all: [{any: [{kind: identifier}, {kind: field_expression}]}, {pattern: $VALUE}]
    - inside:
        kind: block
        all:
          - inside:
              field: consequence
              kind: if_expression
              has:
                field: condition
                any: [{pattern: '$VALUE.is_none()'}, {pattern: '$VALUE.is_err()'}]
          - not:
              has:
                any:
                  - kind: assignment_expression
                    has: {field: left, pattern: $VALUE}
                  - kind: let_declaration
                    has:
                      field: pattern
                      any: [{pattern: $VALUE}, {has: {pattern: $VALUE, stopBy: end}}]
                  - kind: call_expression
                    has:
                      field: function
                      kind: field_expression
                      has: {field: field, regex: '^(insert|replace|get_or_insert\w*)$'}
                  - kind: self
                    inside: {any: [{kind: arguments}, {kind: reference_expression}]}
                  - kind: mutable_specifier
                stopBy: end
        stopBy: {any: [{kind: block}, {kind: closure_expression}]}
    - not: {inside: {kind: expression_statement}}
metadata:
  category: 'null'
  invalid:
    - |
      fn f() {
          if x.is_none() { g(x.unwrap()); }
      }
    - |
      fn f() {
          if r.is_err() { let v = r.unwrap(); g(v); }
      }
  valid:
    - |
      fn f() {
          if x.is_some() { g(x.unwrap()); }
      }
    - |
      fn f() {
          if x.is_none() { x = load(); g(x.unwrap()); }
      }
    - |
      fn f() {
          if r.is_err() { log(); r.unwrap(); }
      }
