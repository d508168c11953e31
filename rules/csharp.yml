id: csharp-exception-not-thrown
language: csharp
severity: error
message: An exception is created but never thrown
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it.
rule:
  kind: object_creation_expression
  all: [{inside: {kind: expression_statement}}, {has: {field: type, regex: 'Exception$'}}]
metadata:
  category: error-handling
  invalid:
    - |
      class A {
        void F() {
          if (n < 0) new ArgumentException("negative");
        }
      }
    - |
      class A {
        void F() {
          try { G(); } catch (IOException e) { new AppException("io", e); }
        }
      }
  valid:
    - |
      class A {
        void F() {
          throw new ArgumentException("bad");
        }
      }
    - |
      class A {
        void F() {
          var e = new IOException();
        }
      }
---
id: csharp-discarded-result
language: csharp
severity: warning
message: The result of `$METHOD` is thrown away
note: >-
  Strings and dates never change, and LINQ operators only describe a new sequence. As a statement of
  its own this call does nothing, and the old value stays in use. Assign the result.
rule:
  kind: invocation_expression
  all:
    - inside: {kind: expression_statement}
    - any:
        - has:
            field: function
            kind: member_access_expression
            all:
              - has:
                  field: name
                  regex: '^(TrimStart|TrimEnd|ToLower|ToUpper|ToLowerInvariant|ToUpperInvariant|Substring|PadLeft|PadRight|AddDays|AddMonths|AddYears|AddHours|AddMinutes|AddSeconds|ToUniversalTime|ToLocalTime)$'
                  pattern: $METHOD
              - has: {field: expression, not: {regex: '(?i)^this$|clock|builder|^sb$'}}
        - all:
            - has:
                field: function
                kind: member_access_expression
                all:
                  - has: {field: name, regex: '^(Trim|Replace)$', pattern: $METHOD}
                  - has: {field: expression, kind: identifier, pattern: $VAR}
            - inside:
                any:
                  - has:
                      kind: local_declaration_statement
                      has:
                        all:
                          - has: {field: type, regex: '^(string\??)$'}
                          - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                  - has:
                      field: parameters
                      has:
                        all:
                          - has: {field: type, regex: '^(string\??)$'}
                          - has: {field: name, pattern: $VAR}
                stopBy: {any: [{kind: method_declaration}, {kind: constructor_declaration}]}
        - all:
            - has:
                field: function
                kind: member_access_expression
                all:
                  - has: {field: name, regex: '^(OrderBy|OrderByDescending)$', pattern: $METHOD}
                  - has: {field: expression, not: {regex: '(?i)query|builder|spec'}}
            - has: {field: arguments, regex: '=>'}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void F() {
          string s = G();
          s.Replace("a", "b");
        }
      }
    - |
      class A {
        void F() {
          expiry.AddDays(1);
        }
      }
    - |
      class A {
        void F() {
          items.OrderBy(x => x.Name);
        }
      }
  valid:
    - |
      class A {
        void F() {
          s = s.Trim();
        }
      }
    - |
      class A {
        void F() {
          var sb = new StringBuilder();
          sb.Replace("a", "b");
        }
      }
    - |
      class A {
        void F() {
          Query.OrderBy(x => x.Name);
        }
      }
---
id: csharp-collection-changed-while-iterated
language: csharp
severity: error
message: '`$ITEMS` is modified while `foreach` iterates over it'
note: >-
  The loop enumerates the collection that this statement changes. Its next step throws
  `InvalidOperationException`. Loop over a copy made with `ToList()`, or use `RemoveAll`.
rule:
  kind: expression_statement
  all:
    - has:
        kind: invocation_expression
        all:
          - has:
              field: function
              kind: member_access_expression
              all:
                - has: {field: name, regex: '^(Remove|RemoveAt|Add|Insert)$', pattern: $METHOD}
                - has:
                    field: expression
                    all:
                      - any: [{kind: identifier}, {kind: member_access_expression}]
                      - pattern: $ITEMS
          - any:
              - not: {has: {field: function, regex: '\.Remove$'}}
              - inside:
                  kind: compilation_unit
                  has:
                    all:
                      - any:
                          - kind: variable_declaration
                          - kind: parameter
                          - kind: property_declaration
                      - regex: '^[^=;{]*\b(I?List|ObservableCollection)<|^var \w+ = (new List<|[^;]*\.ToList\(\)$)'
                      - any:
                          - has: {field: name, pattern: $ITEMS}
                          - has: {kind: variable_declarator, has: {field: name, pattern: $ITEMS}}
                    stopBy: end
                  stopBy: end
    - inside:
        kind: foreach_statement
        has: {field: right, pattern: $ITEMS}
        stopBy:
          any:
            - kind: foreach_statement
            - kind: for_statement
            - kind: while_statement
            - kind: do_statement
            - kind: lambda_expression
            - kind: method_declaration
    - not:
        any:
          - precedes:
              any:
                - kind: break_statement
                - kind: return_statement
                - kind: throw_statement
                - kind: goto_statement
              stopBy: end
          - inside:
              all:
                - not:
                    any:
                      - kind: foreach_statement
                      - kind: for_statement
                      - kind: while_statement
                      - kind: do_statement
                      - kind: lambda_expression
                      - kind: method_declaration
                - precedes:
                    any:
                      - kind: break_statement
                      - kind: return_statement
                      - kind: throw_statement
                      - kind: goto_statement
                    stopBy: end
              stopBy:
                any:
                  - kind: foreach_statement
                  - kind: for_statement
                  - kind: while_statement
                  - kind: do_statement
                  - kind: lambda_expression
                  - kind: method_declaration
    - not: {inside: {kind: compilation_unit, regex: 'Concurrent|Immutable', stopBy: end}}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void F() {
          List<X> xs = G();
          foreach (var x in xs) { if (x.Old) xs.Remove(x); }
        }
      }
    - |
      class A {
        void F() {
          var xs = G().ToList();
          foreach (var x in xs) { xs.Remove(x); }
        }
      }
    - |
      class A {
        void F() {
          foreach (var x in this.xs) { this.xs.Add(x.Child); }
        }
      }
  valid:
    - |
      class A {
        void F() {
          foreach (var x in xs.ToList()) { xs.Remove(x); }
        }
      }
    - |
      class A {
        void F() {
          foreach (var x in xs) { if (x.Old) { xs.Remove(x); break; } }
        }
      }
    - |
      class A {
        void F() {
          var tags = new HashSet<string>();
          foreach (var t in tags) { tags.Remove(t); }
        }
      }
    - |
      class A {
        void F() {
          foreach (var t in post.Tags) { post.Tags.Remove(t); }
        }
      }
    - |
      class A {
        void F() {
          foreach (var p in map) { map.Remove(p.Key); }
        }
      }
---
id: csharp-property-calls-itself
language: csharp
severity: error
message: The property `$NAME` calls itself without end
note: >-
  The accessor reads or assigns the property itself, not its backing field. It recurses until the
  stack overflows, which ends the process. Use the backing field.
rule:
  all:
    - any: [{kind: accessor_declaration}, {kind: arrow_expression_clause}]
    - any:
        - inside: {kind: accessor_list, inside: {matches: property}}
        - inside: {matches: property}
    - any:
        - kind: arrow_expression_clause
          has: {pattern: $NAME}
        - regex: '^get\b'
          has:
            field: body
            any: [{has: {pattern: $NAME}}, {has: {kind: return_statement, has: {pattern: $NAME}}}]
        - regex: '^(private |protected |internal )?set\b'
          has:
            field: body
            any:
              - has: {matches: assigns}
              - has: {kind: expression_statement, nthChild: 1, has: {matches: assigns}}
utils:
  property:
    kind: property_declaration
    all: [{has: {field: name, pattern: $NAME}}, {not: {has: {kind: explicit_interface_specifier}}}]
  assigns: {kind: assignment_expression, has: {field: left, pattern: $NAME}}
metadata:
  category: logic
  invalid:
    - |
      class A { int Size { get { return Size; } } }
    - |
      class A { int Size { set { Size = value; } } }
    - |
      class A { int Size => Size; }
  valid:
    - |
      class A { int Size { get { return size; } set { size = value; } } }
    - |
      class A : I { int I.Size => Size; }
---
id: csharp-task-outlives-using
language: csharp
severity: error
message: '`$RESOURCE` is disposed before the returned task finishes'
note: >-
  The task is returned without `await`, so the `using` disposes the object while the operation is
  still running. It is then cancelled or fails with `ObjectDisposedException`. Make the method
  `async` and write `return await`.
rule:
  kind: return_statement
  all:
    - has:
        kind: invocation_expression
        has:
          field: function
          kind: member_access_expression
          all:
            - has: {field: name, regex: '^(\w+Async(<.*>)?)$', pattern: $METHOD}
            - has: {field: expression, kind: identifier, pattern: $RESOURCE}
    - inside:
        any:
          - kind: using_statement
            has: {matches: declares}
          - has: {kind: local_declaration_statement, regex: '^using ', has: {matches: declares}}
        stopBy:
          any:
            - kind: method_declaration
            - kind: lambda_expression
            - kind: local_function_statement
utils:
  declares:
    kind: variable_declaration
    has: {kind: variable_declarator, has: {field: name, pattern: $RESOURCE}}
metadata:
  category: resource
  invalid:
    - |
      class A { Task<string> F() { using var c = new HttpClient(); return c.GetStringAsync(u); } }
    - |
      class A { Task<int> F() { using (var db = Open()) { return db.SaveChangesAsync(); } } }
  valid:
    - |
      class A { async Task<string> F() { using var c = new HttpClient(); return await c.GetStringAsync(u); } }
    - |
      class A { Task<string> F() { using var log = Scope(); return client.GetStringAsync(u); } }
---
id: csharp-null-dereferenced-in-check
language: csharp
severity: error
message: '`$VALUE` is dereferenced exactly when it is null'
note: >-
  With `x == null && x.member` or `x != null || x.member`, the right side runs only when the value
  is null, and then it throws. The logical operator is the wrong way round. Write `x == null || ...`
  or `x != null && ...`.
rule:
  kind: binary_expression
  all:
    - any:
        - all:
            - has: {field: operator, regex: '^(&&)$'}
            - has:
                field: left
                kind: binary_expression
                all:
                  - has: {field: operator, regex: '^(==)$'}
                  - has: {field: left, pattern: $VALUE}
                  - has: {field: right, kind: null_literal}
        - all:
            - has: {field: operator, regex: '^(\|\|)$'}
            - has:
                field: left
                kind: binary_expression
                all:
                  - has: {field: operator, regex: '^(!=)$'}
                  - has: {field: left, pattern: $VALUE}
                  - has: {field: right, kind: null_literal}
    - has:
        field: right
        all:
          - any:
              - kind: member_access_expression
                all:
                  - has: {field: expression, pattern: $VALUE}
                  - any:
                      - not: {inside: {kind: invocation_expression}}
                      - has: {field: name, regex: '^(Any|Count|Contains|Equals|Trim|StartsWith)$'}
                  - not: {has: {field: name, regex: '^(HasValue)$'}}
              - has:
                  kind: member_access_expression
                  all:
                    - has: {field: expression, pattern: $VALUE}
                    - any:
                        - not: {inside: {kind: invocation_expression}}
                        - has: {field: name, regex: '^(Any|Count|Contains|Equals|Trim|StartsWith)$'}
                    - not: {has: {field: name, regex: '^(HasValue)$'}}
                  stopBy: end
          - not: {any: [{has: {kind: assignment_expression, stopBy: end}}, {regex: '\bout '}]}
metadata:
  category: 'null'
  invalid:
    - |
      class A {
        void F() {
          if (s == null && s.Length == 0) G();
        }
      }
    - |
      class A {
        void F() {
          var b = xs != null || xs.Any();
        }
      }
  valid:
    - |
      class A {
        void F() {
          var b = s == null || s.Length == 0;
        }
      }
    - |
      class A {
        void F() {
          var b = s == null && s.IsNullOrEmpty();
        }
      }
---
id: csharp-identical-operands
language: csharp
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
            - has: {field: left, kind: member_access_expression, pattern: $SIDE}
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
      - kind: postfix_unary_expression
      - kind: assignment_expression
      - kind: await_expression
      - kind: object_creation_expression
      - kind: prefix_unary_expression
        regex: '^(\+\+|--)'
      - kind: invocation_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$|IsNullOr\w+$'
metadata:
  category: logic
  invalid:
    - |
      class A {
        void F() {
          var q = xs.Where(x => x.Id == x.Id);
        }
      }
    - |
      class A {
        void F() {
          var b = w > 0 && w > 0;
        }
      }
  valid:
    - |
      class A {
        void F() {
          var b = x != x;
        }
      }
    - |
      class A {
        void F() {
          var b = a.Id == b.Id;
        }
      }
    - |
      class A {
        void F() {
          var b = r.Read() && r.Read();
        }
      }
---
id: csharp-nan-comparison
language: csharp
severity: error
message: Comparing with NaN always gives the same answer
note: >-
  NaN is unequal to everything, itself included, so `==` is always false and `!=` always true. The
  invalid value this test looks for is never found. Use `double.IsNaN` or `float.IsNaN`.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(==|!=)$'}
    - any:
        - has: {field: left, regex: '^(([dD]ouble|float|Single)\.NaN)$'}
        - has: {field: right, regex: '^(([dD]ouble|float|Single)\.NaN)$'}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void F() {
          if (x == double.NaN) G();
        }
      }
    - |
      class A {
        void F() {
          var b = float.NaN != x;
        }
      }
  valid:
    - |
      class A {
        void F() {
          var b = double.IsNaN(x);
        }
      }
    - |
      class A {
        void F() {
          var b = x is double.NaN;
        }
      }
