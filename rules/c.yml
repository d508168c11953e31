id: c-sizeof-pointer-parameter
language: c
severity: error
message: '`sizeof` measures the pointer `$NAME`, not its data'
note: >-
  This parameter is a pointer, even when it is written as an array, so `sizeof` gives the size of an
  address. The wrong number of bytes is copied, cleared or counted. Pass the length separately, or
  use `sizeof(*p)` for a single object.
rule:
  kind: sizeof_expression
  all:
    - has:
        field: value
        any:
          - kind: identifier
            pattern: $NAME
          - kind: parenthesized_expression
            has: {kind: identifier, pattern: $NAME}
    - any:
        - inside:
            kind: function_definition
            has:
              field: declarator
              has:
                kind: array_declarator
                all:
                  - inside: {kind: parameter_declaration}
                  - has: {field: declarator, pattern: $NAME}
                stopBy: end
            stopBy: end
        - all:
            - inside:
                kind: argument_list
                all:
                  - has: {pattern: $NAME}
                  - inside:
                      has:
                        field: function
                        regex: '^(std::)?(memset|memcpy|memmove|memcmp|bzero|strncpy|strlcpy|strlcat|snprintf|vsnprintf|fgets|read|recv)$'
                  - not: {has: {regex: '^&'}}
            - inside:
                kind: function_definition
                has:
                  field: declarator
                  has:
                    kind: pointer_declarator
                    all:
                      - inside: {kind: parameter_declaration}
                      - has: {field: declarator, pattern: $NAME}
                    stopBy: end
                stopBy: end
    - not:
        inside:
          kind: compound_statement
          has:
            kind: declaration
            has: {kind: array_declarator, has: {field: declarator, pattern: $NAME}, stopBy: end}
          stopBy: end
metadata:
  category: logic
  also: [cpp]
  invalid:
    - |
      void f(struct s *p) { memset(p, 0, sizeof(p)); }
    - |
      int f(int a[10]) { return sizeof(a) / sizeof(a[0]); }
    - |
      void f(char *b) { snprintf(b, sizeof b, "x"); }
  valid:
    - |
      void f(struct s *p) { memset(p, 0, sizeof(*p)); }
    - |
      void f(void) {
        char b[8];
        memset(b, 0, sizeof(b));
      }
    - |
      void f(void *p) { memcpy(out, &p, sizeof(p)); }
---
id: c-realloc-onto-itself
language: c
severity: info
message: A failed `realloc` loses the block in `$PTR`
note: >-
  When `realloc` fails it returns NULL and keeps the old block, but this assignment overwrites the
  only pointer to it. The error path below then leaks the block and its contents. Store the result
  in a temporary and assign it after the check.
rule:
  kind: expression_statement
  all:
    - has:
        kind: assignment_expression
        all:
          - has: {field: left, pattern: $PTR}
          - has:
              field: right
              any:
                - kind: call_expression
                  all:
                    - has: {field: function, regex: '^realloc$'}
                    - has: {field: arguments, has: {nthChild: 1, pattern: $PTR}}
                - has:
                    kind: call_expression
                    all:
                      - has: {field: function, regex: '^realloc$'}
                      - has: {field: arguments, has: {nthChild: 1, pattern: $PTR}}
                    stopBy: end
    - precedes:
        kind: if_statement
        all:
          - has: {field: condition, has: {any: [{pattern: '!$PTR'}, {pattern: '$PTR == NULL'}]}}
          - has:
              field: consequence
              all:
                - any: [{kind: return_statement}, {has: {kind: return_statement, stopBy: end}}]
                - not: {regex: 'exit|abort|fatal|die|panic'}
        stopBy: {not: {kind: comment}}
    - not:
        follows:
          any:
            - kind: init_declarator
              any:
                - has: {field: value, pattern: $PTR}
                - all:
                    - has:
                        field: declarator
                        any: [{pattern: $PTR}, {has: {pattern: $PTR, stopBy: end}}]
                    - has: {field: value, not: {regex: '(alloc|dup)\w*\s*\(|^(NULL|nullptr|0)$'}}
            - kind: assignment_expression
              has: {field: right, pattern: $PTR}
            - has:
                any:
                  - kind: init_declarator
                    any:
                      - has: {field: value, pattern: $PTR}
                      - all:
                          - has:
                              field: declarator
                              any: [{pattern: $PTR}, {has: {pattern: $PTR, stopBy: end}}]
                          - has:
                              field: value
                              not: {regex: '(alloc|dup)\w*\s*\(|^(NULL|nullptr|0)$'}
                  - kind: assignment_expression
                    has: {field: right, pattern: $PTR}
                stopBy: end
          stopBy: end
metadata:
  category: resource
  also: [cpp]
  invalid:
    - |
      void f(void) {
        p = realloc(p, n);
        if (!p) return;
      }
    - |
      void f(void) {
        b->v = (int *)realloc(b->v, n);
        if (b->v == NULL) { return; }
      }
  valid:
    - |
      void f(void) {
        q = realloc(p, n);
        if (!q) return;
      }
    - |
      void f(void) {
        p = realloc(p, n);
        if (!p) abort();
      }
    - |
      void f(void) {
        alloc_head *h = (alloc_head *)data - 1;
        h = realloc(h, n);
        if (!h) return;
      }
    - |
      void f(void) {
        char *old = p;
        p = realloc(p, n);
        if (!p) { free(old); return; }
      }
---
id: c-use-after-free
language: c
severity: error
message: '`$PTR` is used right after it is freed'
note: >-
  The memory behind this pointer is released and then read, written or freed again, by the next
  statement or by the step of the loop. That is undefined behaviour and can corrupt the heap. Take
  what is needed before `free`, and free only once.
rule:
  all:
    - kind: expression_statement
      has:
        kind: call_expression
        all:
          - has: {field: function, regex: '^free$'}
          - has: {field: arguments, has: {pattern: $PTR}}
    - any:
        - precedes:
            all:
              - any: [{kind: expression_statement}, {kind: return_statement}, {kind: declaration}]
              - any:
                  - kind: expression_statement
                    has:
                      kind: call_expression
                      all:
                        - has: {field: function, regex: '^free$'}
                        - has: {field: arguments, has: {pattern: $PTR}}
                  - has: {matches: dereference, stopBy: end}
              - not:
                  any:
                    - has:
                        kind: assignment_expression
                        has: {field: left, pattern: $PTR}
                        stopBy: end
                    - has: {kind: sizeof_expression, stopBy: end}
            stopBy: {not: {kind: comment}}
        - all:
            - any:
                - inside: {matches: stepping-loop}
                - inside: {kind: compound_statement, inside: {matches: stepping-loop}}
            - not:
                precedes:
                  any:
                    - kind: break_statement
                    - kind: return_statement
                    - kind: goto_statement
                    - has:
                        kind: assignment_expression
                        has: {field: left, pattern: $PTR}
                        stopBy: end
                  stopBy: end
utils:
  dereference:
    any:
      - all:
          - any: [{kind: field_expression}, {kind: subscript_expression}]
          - has: {field: argument, pattern: $PTR}
  stepping-loop:
    kind: for_statement
    has: {field: update, has: {matches: dereference, stopBy: end}}
metadata:
  category: resource
  also: [cpp]
  invalid:
    - |
      void f(void) {
        free(p);
        free(p->name);
      }
    - |
      void f(void) {
        free(p);
        free(p);
      }
    - |
      void f(void) {
        for (p = head; p; p = p->next) { free(p); }
      }
    - |
      void f(void) {
        free(n);
        head = n->next;
      }
  valid:
    - |
      void f(void) {
        free(p->name);
        free(p);
      }
    - |
      void f(void) {
        free(p);
        p = NULL;
      }
    - |
      void f(void) {
        for (p = head; p; p = next) { next = p->next; free(p); }
      }
    - |
      void f(void) {
        free(p);
        p = malloc(sizeof(p->a));
      }
---
id: c-misplaced-parenthesis-in-comparison
language: c
severity: error
message: A comparison is used where its operand was meant
note: >-
  A misplaced or missing parenthesis makes the 0 or 1 of a comparison the value that is assigned, or
  the length that is compared. The real result of the call is lost. Write `(n = call()) < 0` or
  `memcmp(a, b, n) == 0`.
rule:
  kind: binary_expression
  any:
    - all:
        - has: {field: operator, regex: '^(<|==|<=)$'}
        - has:
            field: left
            kind: call_expression
            has:
              field: function
              regex: '^(open|openat|read|write|recv|recvfrom|send|sendto|socket|accept|fork|dup|poll|select|getc|fgetc|getchar|lseek)$'
        - inside:
            field: right
            kind: assignment_expression
            inside:
              inside: {field: condition, any: [{kind: if_statement}, {kind: while_statement}]}
    - all:
        - has: {field: operator, regex: '^(==|!=)$'}
        - nthChild: 3
        - has: {field: right, regex: '^(0)$'}
        - inside:
            kind: argument_list
            inside: {has: {field: function, regex: '^(memcmp|strncmp|strncasecmp)$'}}
metadata:
  category: logic
  also: [cpp]
  invalid:
    - |
      void f(void) {
        if (fd = open(p, 0) < 0) return;
      }
    - |
      void f(void) {
        if (memcmp(a, b, sizeof(a) != 0)) return;
      }
  valid:
    - |
      void f(void) {
        if ((fd = open(p, 0)) < 0) return;
      }
    - |
      void f(void) {
        if (memcmp(a, b, n) == 0) return;
      }
    - |
      void f(void) {
        failed = read(fd, b, 1) < 0;
      }
---
id: c-identical-operands
language: c
severity: warning
message: Both sides of this operator are the same expression
note: >-
  The same expression stands on both sides, so the comparison has a fixed answer or the second test
  adds nothing. This usually comes from copying one side and not editing it, which leaves the other
  value unchecked. Name the value that was meant on one side.
rule:
  all:
    - kind: binary_expression
      all:
        - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=|==)$'}
        - has: {field: right, pattern: $SIDE}
        - any:
            - all:
                - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=)$'}
                - has: {field: left, pattern: $SIDE}
            - all:
                - has: {field: operator, regex: '^(==)$'}
                - has: {field: left, kind: field_expression, pattern: $SIDE}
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
        - not:
            any: [{regex: '\\'}, {has: {field: right, regex: '^([0-9.]+|[A-Z_0-9]+|true|false)$'}}]
    - not:
        any:
          - regex: '::|^[\w\s*]*[<>][\w\s*]*$'
          - has: {kind: ERROR, stopBy: end}
          - inside: {has: {kind: ERROR}}
          - inside: {kind: ERROR, stopBy: end}
    - has: {field: right, regex: '\w'}
utils:
  effect:
    any:
      - kind: update_expression
      - kind: assignment_expression
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  also: [cpp]
  invalid:
    - |
      void f(void) {
        ok = a->n == a->n;
      }
    - |
      void f(void) {
        if (w > 0 && w > 0) g();
      }
  valid:
    - |
      void f(void) {
        ok = x != x;
      }
    - |
      void f(void) {
        ok = a->n == b->n;
      }
    - |
      void f(void) {
        ok = *p++ && *p++;
      }
    - |
      void f(void) {
        ok = a->k == ON || a->k == OFF;
      }
---
id: c-repeated-condition
language: c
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
    - inside: {inside: {field: condition, kind: if_statement, inside: {kind: else_clause}}}
    - pattern: $COND
    - not: {any: [{regex: '\\'}, {matches: effect}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        all:
          - not: {any: [{regex: ';'}, {regex: '::', has: {kind: ERROR, stopBy: end}}]}
          - inside:
              inside:
                kind: if_statement
                all:
                  - has: {field: condition, has: {pattern: $COND}}
                  - not: {regex: '(?m)^\s*#\s*(if|el)'}
                stopBy:
                  not:
                    any: [{kind: else_clause}, {kind: if_statement, inside: {kind: else_clause}}]
utils:
  effect:
    any:
      - kind: update_expression
      - kind: assignment_expression
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  also: [cpp]
  invalid:
    - |
      void f(void) {
        if (a == 1) g(); else if (a == 1) h();
      }
    - |
      void f(void) {
        if (!strcmp(s, "a")) g(); else if (b) h(); else if (!strcmp(s, "a")) i();
      }
  valid:
    - |
      void f(void) {
        if (a == 1) g(); else if (a == 2) h();
      }
    - |
      void f(void) {
        if (next()) g(); else if (next()) h();
      }
    - |
      void f(void) {
        if (c == 'a') g(); else if (c == 'b') h();
      }
---
id: c-null-dereferenced-in-check
language: c
severity: error
message: '`$VALUE` is dereferenced exactly when it is null'
note: >-
  With `!p && p->member` or `p != NULL || p->member`, the right side runs only when the pointer is
  null, and then it crashes. The logical operator is the wrong way round. Write `!p || ...` or `p &&
  ...`.
rule:
  kind: binary_expression
  all:
    - any:
        - all:
            - has: {field: operator, regex: '^(&&)$'}
            - has:
                field: left
                any:
                  - pattern: '!$VALUE'
                  - pattern: '$VALUE == NULL'
                  - pattern: '$VALUE == nullptr'
        - all:
            - has: {field: operator, regex: '^(\|\|)$'}
            - has: {field: left, any: [{pattern: '$VALUE != NULL'}, {pattern: '$VALUE != nullptr'}]}
    - has:
        field: right
        all:
          - any:
              - kind: field_expression
                all:
                  - has: {field: operator, regex: '^(->)$'}
                  - has: {field: argument, pattern: $VALUE}
              - has:
                  kind: field_expression
                  all:
                    - has: {field: operator, regex: '^(->)$'}
                    - has: {field: argument, pattern: $VALUE}
                  stopBy: end
          - not:
              any:
                - has: {any: [{kind: assignment_expression}, {kind: sizeof_expression}], stopBy: end}
                - regex: '[(,]\s*&'
metadata:
  category: 'null'
  also: [cpp]
  invalid:
    - |
      void f(void) {
        if (!p && p->n) g();
      }
    - |
      void f(void) {
        if (p != NULL || p->n > 0) g();
      }
  valid:
    - |
      void f(void) {
        if (!p || p->n) g();
      }
    - |
      void f(void) {
        if (p != NULL && p->n) g();
      }
    - |
      void f(void) {
        if (!p && (p = get()) && p->n) g();
      }
