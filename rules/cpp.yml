id: cpp-unnamed-lock-guard
language: cpp
severity: error
message: This lock guard has no name and protects nothing
note: >-
  Without a variable name the guard is a temporary that unlocks at the semicolon, or an empty guard
  named after the mutex. The code below runs unlocked. Name it: `std::lock_guard<std::mutex>
  lock(mutex);`.
rule:
  kind: expression_statement
  regex: '^((std|boost)::)?(lock_guard|unique_lock|scoped_lock|shared_lock)\s*(<[^;(){}]*>)?\s*[({][^;]*[)}];$'
  all:
    - not: {regex: 'adopt_lock|\)\s*\.'}
    - precedes: {not: {any: [{kind: comment}, {regex: '^(\})$'}]}, stopBy: end}
metadata:
  category: concurrency
  invalid:
    - |
      void f() {
        std::unique_lock<std::mutex>(m);
        g();
      }
    - |
      void f() {
        std::lock_guard<std::mutex>{m};
        g();
      }
    - |
      void f() {
        std::scoped_lock(a, b);
        g();
      }
  valid:
    - |
      void f() {
        std::lock_guard<std::mutex> lock(m);
        g();
      }
    - |
      void f() {
        std::unique_lock<std::mutex>(m).swap(held);
        g();
      }
---
id: cpp-exception-not-thrown
language: cpp
severity: error
message: An exception is created but never thrown
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it.
rule:
  kind: call_expression
  all:
    - inside: {kind: expression_statement}
    - has:
        field: function
        regex: '^std::(\w+_error|invalid_argument|out_of_range|bad_alloc|exception)$'
    - not: {has: {field: function, regex: 'make_|throw'}}
metadata:
  category: error-handling
  invalid:
    - |
      void f() {
        if (n < 0) std::invalid_argument("negative");
      }
    - |
      void f() {
        std::runtime_error("bad");
      }
  valid:
    - |
      void f() {
        throw std::runtime_error("bad");
      }
    - |
      void f() {
        auto e = std::runtime_error("bad");
      }
---
id: cpp-pointer-into-temporary-string
language: cpp
severity: error
message: This pointer outlives the temporary string
note: >-
  The string is a temporary that is destroyed at the end of this statement. The pointer from `c_str`
  or `data` dangles before it is used. Keep the `std::string` in a variable, or return it by value.
rule:
  kind: call_expression
  all:
    - has:
        field: function
        kind: field_expression
        all:
          - has: {field: field, regex: '^(c_str|data)$'}
          - has:
              field: argument
              any:
                - kind: call_expression
                  all:
                    - has:
                        field: function
                        regex: '^std::(to_string|string)$|\.substr$|^(ss|oss|os|\w*[sS]tream)\.str$'
                    - not:
                        all: [{has: {field: function, regex: 'substr$'}}, {inside: {regex: 'data$'}}]
                - kind: parenthesized_expression
                  has:
                    kind: binary_expression
                    all: [{has: {field: operator, regex: '^(\+)$'}}, {regex: '"'}]
    - any:
        - inside:
            field: value
            kind: init_declarator
            has: {field: declarator, kind: pointer_declarator}
        - inside:
            kind: return_statement
            inside:
              kind: function_definition
              has: {field: declarator, kind: pointer_declarator}
              stopBy: {any: [{kind: function_definition}, {kind: lambda_expression}]}
metadata:
  category: resource
  invalid:
    - |
      void f() {
        const char *p = ss.str().c_str();
      }
    - |
      void f() {
        const char *p = (dir + "/a").c_str();
      }
    - |
      const char *f(int n) { return std::to_string(n).c_str(); }
  valid:
    - |
      void f() {
        puts(ss.str().c_str());
      }
    - |
      void f() {
        const char *p = name.c_str();
      }
    - |
      void f() {
        std::string s = ss.str().c_str();
      }
---
id: cpp-erase-invalidates-loop-iterator
language: cpp
severity: error
message: The loop goes on with an iterator that `erase` invalidated
note: >-
  Erasing the current element invalidates the iterator, and the loop then increments it. That is
  undefined behaviour: elements are skipped or the program crashes. Write `it = items.erase(it)` and
  increment only when nothing was erased.
rule:
  kind: expression_statement
  all:
    - has:
        kind: call_expression
        all:
          - has:
              field: function
              kind: field_expression
              all:
                - has: {field: field, regex: '^(erase)$'}
                - has: {field: argument, pattern: $ITEMS}
          - has: {field: arguments, has: {nthChild: 1, pattern: $IT}}
    - any:
        - inside:
            kind: for_statement
            all:
              - has: {field: update, kind: update_expression, has: {field: argument, pattern: $IT}}
              - has: {field: condition, regex: 'end\('}
              - not:
                  has:
                    field: body
                    has: {kind: assignment_expression, has: {field: left, pattern: $IT}, stopBy: end}
            stopBy:
              any:
                - kind: for_statement
                - kind: for_range_loop
                - kind: while_statement
                - kind: do_statement
                - kind: lambda_expression
        - inside:
            kind: for_range_loop
            has: {field: right, pattern: $ITEMS}
            stopBy:
              any:
                - kind: for_statement
                - kind: for_range_loop
                - kind: while_statement
                - kind: do_statement
                - kind: lambda_expression
    - not:
        any:
          - precedes:
              any:
                - kind: break_statement
                - kind: return_statement
                - kind: goto_statement
                - kind: throw_statement
              stopBy: end
          - inside:
              all:
                - not:
                    any:
                      - kind: for_statement
                      - kind: for_range_loop
                      - kind: while_statement
                      - kind: do_statement
                      - kind: lambda_expression
                - precedes:
                    any:
                      - kind: break_statement
                      - kind: return_statement
                      - kind: goto_statement
                      - kind: throw_statement
                    stopBy: end
              stopBy:
                any:
                  - kind: for_statement
                  - kind: for_range_loop
                  - kind: while_statement
                  - kind: do_statement
                  - kind: lambda_expression
metadata:
  category: logic
  invalid:
    - |
      void f() {
        for (auto it = v.begin(); it != v.end(); ++it) { if (*it) v.erase(it); }
      }
    - |
      void f() {
        for (auto &e : m) { if (e.second) { m.erase(e.first); } }
      }
  valid:
    - |
      void f() {
        for (auto it = v.begin(); it != v.end();) { it = v.erase(it); }
      }
    - |
      void f() {
        for (auto it = v.begin(); it != v.end(); ++it) { if (*it) { v.erase(it); break; } }
      }
    - |
      void f() {
        for (int i = 0; i < 3; ++i) { m.erase(i); }
      }
---
id: cpp-array-freed-with-scalar-delete
language: cpp
severity: error
message: '`$PTR` comes from `new[]` but is freed with `delete`'
note: >-
  Memory allocated with `new[]` must be released with `delete[]`. Plain `delete` is undefined
  behaviour and skips the destructors of the elements. Write `delete[]`, or use `std::vector`.
rule:
  kind: expression_statement
  all:
    - has:
        kind: delete_expression
        all: [{not: {regex: '^delete\s*\['}}, {has: {kind: identifier, pattern: $PTR}}]
    - follows:
        kind: declaration
        all:
          - has:
              kind: init_declarator
              all:
                - has:
                    field: declarator
                    any: [{pattern: $PTR}, {has: {pattern: $PTR, stopBy: end}}]
                - has: {field: value, kind: new_expression, has: {kind: new_declarator}}
          - not:
              precedes:
                has: {kind: assignment_expression, has: {field: left, pattern: $PTR}, stopBy: end}
                stopBy: end
        stopBy: end
metadata:
  category: resource
  invalid:
    - |
      void f() {
        char *b = new char[n];
        g(b);
        delete b;
      }
    - |
      void f() {
        auto b = new Item[4];
        delete b;
      }
  valid:
    - |
      void f() {
        int *p = new int[3];
        delete[] p;
      }
    - |
      void f() {
        int *p = new int(3);
        delete p;
      }
