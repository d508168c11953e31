id: java-string-compared-by-identity
language: java
severity: error
message: A string is compared by identity
note: >-
  `==` and `!=` ask whether two strings are the same object. Equal text that was read or built at
  run time is a different object, so the test gives the wrong answer. Use `"text".equals(value)`.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(==|!=)$'}
    - any: [{has: {field: left, kind: string_literal}}, {has: {field: right, kind: string_literal}}]
    - not:
        any:
          - has: {field: left, any: [{kind: null_literal}, {regex: 'intern\(\)$'}]}
          - has: {field: right, any: [{kind: null_literal}, {regex: 'intern\(\)$'}]}
    - not: {inside: {kind: program, regex: '\.intern\(\)', stopBy: end}}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          if (role == "admin") g();
        }
      }
    - |
      class A {
        void f() {
          boolean b = "" != user.getName();
        }
      }
  valid:
    - |
      class A {
        void f() {
          boolean b = "a".equals(s);
        }
      }
    - |
      class A {
        void f() {
          boolean b = c == 'a';
        }
      }
    - |
      class A {
        void f() {
          boolean b = s.intern() == "a";
        }
      }
---
id: java-nan-comparison
language: java
severity: error
message: Comparing with NaN always gives the same answer
note: >-
  NaN is unequal to everything, itself included, so `==` is always false and `!=` always true. The
  invalid value this test looks for is never found. Use `Double.isNaN` or `Float.isNaN`.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(==|!=)$'}
    - any:
        - has: {field: left, regex: '^((Double|Float)\.NaN)$'}
        - has: {field: right, regex: '^((Double|Float)\.NaN)$'}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          if (x == Double.NaN) g();
        }
      }
    - |
      class A {
        void f() {
          boolean b = Float.NaN != x;
        }
      }
  valid:
    - |
      class A {
        void f() {
          boolean b = Double.isNaN(x);
        }
      }
    - |
      class A {
        void f() {
          boolean b = x == Double.MAX_VALUE;
        }
      }
---
id: java-discarded-result
language: java
severity: warning
message: The result of `$METHOD` is thrown away
note: >-
  Strings, big numbers and `java.time` values never change: their methods return a new value. As a
  statement of its own this call does nothing, and the old value stays in use. Assign the result.
rule:
  kind: method_invocation
  all:
    - inside: {kind: expression_statement, not: {inside: {kind: switch_rule}}}
    - any:
        - all:
            - has:
                field: name
                regex: '^(toLowerCase|toUpperCase|(plus|minus)(Years|Months|Weeks|Days|Hours|Minutes|Seconds|Millis))$'
                pattern: $METHOD
            - has: {field: object, not: {kind: this}}
        - all:
            - has:
                field: name
                regex: '^(trim|strip|replace|replaceAll|replaceFirst|concat|substring|formatted)$'
                pattern: $METHOD
            - has:
                field: object
                kind: identifier
                pattern: $VAR
                all:
                  - inside:
                      any:
                        - has:
                            all:
                              - any: [{kind: local_variable_declaration}, {kind: field_declaration}]
                              - has: {field: type, regex: '^(String)$'}
                              - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                        - has:
                            field: parameters
                            has:
                              kind: formal_parameter
                              all:
                                - has: {field: type, regex: '^(String)$'}
                                - has: {field: name, pattern: $VAR}
                      stopBy: {kind: class_body}
                  - not:
                      inside:
                        any:
                          - has:
                              all:
                                - any:
                                    - kind: local_variable_declaration
                                    - kind: field_declaration
                                - has: {field: type, not: {regex: '^(String)$'}}
                                - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                          - has:
                              field: parameters
                              has:
                                kind: formal_parameter
                                all:
                                  - has: {field: type, not: {regex: '^(String)$'}}
                                  - has: {field: name, pattern: $VAR}
                          - kind: enhanced_for_statement
                            has: {field: name, pattern: $VAR}
                          - kind: lambda_expression
                            has:
                              field: parameters
                              any: [{pattern: $VAR}, {has: {pattern: $VAR, stopBy: end}}]
                        stopBy: {any: [{kind: method_declaration}, {kind: constructor_declaration}]}
        - all:
            - has:
                field: name
                regex: '^(add|subtract|multiply|divide|negate|abs|setScale)$'
                pattern: $METHOD
            - has:
                field: object
                kind: identifier
                pattern: $VAR
                all:
                  - inside:
                      any:
                        - has:
                            all:
                              - any: [{kind: local_variable_declaration}, {kind: field_declaration}]
                              - has: {field: type, regex: '^(BigDecimal|BigInteger)$'}
                              - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                        - has:
                            field: parameters
                            has:
                              kind: formal_parameter
                              all:
                                - has: {field: type, regex: '^(BigDecimal|BigInteger)$'}
                                - has: {field: name, pattern: $VAR}
                      stopBy: {kind: class_body}
                  - not:
                      inside:
                        any:
                          - has:
                              all:
                                - any:
                                    - kind: local_variable_declaration
                                    - kind: field_declaration
                                - has: {field: type, not: {regex: '^(BigDecimal|BigInteger)$'}}
                                - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                          - has:
                              field: parameters
                              has:
                                kind: formal_parameter
                                all:
                                  - has: {field: type, not: {regex: '^(BigDecimal|BigInteger)$'}}
                                  - has: {field: name, pattern: $VAR}
                          - kind: enhanced_for_statement
                            has: {field: name, pattern: $VAR}
                          - kind: lambda_expression
                            has:
                              field: parameters
                              any: [{pattern: $VAR}, {has: {pattern: $VAR, stopBy: end}}]
                        stopBy: {any: [{kind: method_declaration}, {kind: constructor_declaration}]}
        - all:
            - has: {field: name, regex: '^(plus|minus|with\w*|truncatedTo)$', pattern: $METHOD}
            - has:
                field: object
                kind: identifier
                pattern: $VAR
                all:
                  - inside:
                      any:
                        - has:
                            all:
                              - any: [{kind: local_variable_declaration}, {kind: field_declaration}]
                              - has:
                                  field: type
                                  regex: '^(Instant|Duration|LocalDate|LocalDateTime|ZonedDateTime|OffsetDateTime)$'
                              - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                        - has:
                            field: parameters
                            has:
                              kind: formal_parameter
                              all:
                                - has:
                                    field: type
                                    regex: '^(Instant|Duration|LocalDate|LocalDateTime|ZonedDateTime|OffsetDateTime)$'
                                - has: {field: name, pattern: $VAR}
                      stopBy: {kind: class_body}
                  - not:
                      inside:
                        any:
                          - has:
                              all:
                                - any:
                                    - kind: local_variable_declaration
                                    - kind: field_declaration
                                - has:
                                    field: type
                                    not:
                                      regex: '^(Instant|Duration|LocalDate|LocalDateTime|ZonedDateTime|OffsetDateTime)$'
                                - has: {kind: variable_declarator, has: {field: name, pattern: $VAR}}
                          - has:
                              field: parameters
                              has:
                                kind: formal_parameter
                                all:
                                  - has:
                                      field: type
                                      not:
                                        regex: '^(Instant|Duration|LocalDate|LocalDateTime|ZonedDateTime|OffsetDateTime)$'
                                  - has: {field: name, pattern: $VAR}
                          - kind: enhanced_for_statement
                            has: {field: name, pattern: $VAR}
                          - kind: lambda_expression
                            has:
                              field: parameters
                              any: [{pattern: $VAR}, {has: {pattern: $VAR, stopBy: end}}]
                        stopBy: {any: [{kind: method_declaration}, {kind: constructor_declaration}]}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          String s = g();
          s.replace("a", "b");
        }
      }
    - |
      class A { void f(BigDecimal total) { for (Item i : items) { total.add(i.price); } } }
    - |
      class A {
        void f() {
          due.plusDays(1);
        }
      }
    - |
      class A { String name; void f(int n) { int k = n; name.trim(); } }
  valid:
    - |
      class A {
        void f() {
          String s = g();
          s = s.trim();
        }
      }
    - |
      class A {
        void f() {
          StringBuilder s = g();
          s.replace(0, 1, "a");
        }
      }
    - |
      class A {
        void f() {
          List<BigDecimal> xs = g();
          xs.add(x);
        }
      }
    - |
      class A {
        void f() {
          String r = switch (n) { default -> s.toLowerCase(); };
        }
      }
---
id: java-exception-not-thrown
language: java
severity: error
message: An exception is created but never thrown
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it.
rule:
  kind: object_creation_expression
  all:
    - inside: {kind: expression_statement, not: {inside: {kind: switch_rule}}}
    - has: {field: type, regex: '(Exception|Error)$'}
metadata:
  category: error-handling
  invalid:
    - |
      class A {
        void f() {
          if (n < 0) { new IllegalArgumentException("negative"); }
        }
      }
    - |
      class A {
        void f() {
          try { g(); } catch (IOException e) { new RuntimeException(e); }
        }
      }
  valid:
    - |
      class A {
        void f() {
          throw new IllegalStateException();
        }
      }
    - |
      class A {
        void f() {
          new Exception().printStackTrace();
        }
      }
    - |
      class A {
        void f() {
          Exception e = switch (n) { default -> new IOException(); };
        }
      }
---
id: java-return-in-finally
language: java
severity: warning
message: Returning from `finally` swallows exceptions
note: >-
  A `return` in a `finally` block replaces whatever was leaving the `try`, an exception included.
  The caller sees a normal result and the failure is lost. Move the `return` after the `try`
  statement.
rule:
  kind: return_statement
  inside:
    kind: block
    inside:
      kind: finally_clause
      not:
        follows:
          kind: catch_clause
          all:
            - has: {kind: catch_formal_parameter, regex: '\b(Exception|Throwable)\b'}
            - not: {has: {any: [{kind: throw_statement}, {kind: return_statement}], stopBy: end}}
          stopBy: end
metadata:
  category: error-handling
  invalid:
    - |
      class A {
        void f() {
          try { g(); } finally { return; }
        }
      }
    - |
      class A {
        void f() {
          try { g(); } catch (Exception e) { throw new Failed(e); } finally { close(); return; }
        }
      }
  valid:
    - |
      class A {
        void f() {
          try { return; } finally { close(); }
        }
      }
    - |
      class A {
        void f() {
          try { g(); } catch (Throwable t) { log(t); } finally { return; }
        }
      }
---
id: java-collection-changed-while-iterated
language: java
severity: error
message: '`$ITEMS` is modified while a loop iterates over it'
note: >-
  The for-each loop holds an iterator over the collection that this statement changes. The next step
  throws `ConcurrentModificationException` or skips an element. Use `removeIf`, an explicit
  `Iterator`, or loop over a copy.
rule:
  kind: expression_statement
  all:
    - has:
        kind: method_invocation
        all:
          - has: {field: name, regex: '^(remove|add|clear)$', pattern: $METHOD}
          - has:
              field: object
              all: [{any: [{kind: identifier}, {kind: field_access}]}, {pattern: $ITEMS}]
    - inside:
        kind: enhanced_for_statement
        has:
          field: value
          any:
            - pattern: $ITEMS
            - kind: method_invocation
              all:
                - has: {field: name, regex: '^(keySet|entrySet|values)$'}
                - has: {field: object, pattern: $ITEMS}
        stopBy:
          any:
            - kind: enhanced_for_statement
            - kind: for_statement
            - kind: while_statement
            - kind: do_statement
            - kind: lambda_expression
            - kind: method_declaration
    - not:
        any:
          - precedes:
              any: [{kind: break_statement}, {kind: return_statement}, {kind: throw_statement}]
              stopBy: end
          - inside:
              all:
                - not:
                    any:
                      - kind: enhanced_for_statement
                      - kind: for_statement
                      - kind: while_statement
                      - kind: do_statement
                      - kind: lambda_expression
                      - kind: method_declaration
                - precedes:
                    any: [{kind: break_statement}, {kind: return_statement}, {kind: throw_statement}]
                    stopBy: end
              stopBy:
                any:
                  - kind: enhanced_for_statement
                  - kind: for_statement
                  - kind: while_statement
                  - kind: do_statement
                  - kind: lambda_expression
                  - kind: method_declaration
    - inside:
        kind: program
        all:
          - not:
              regex: 'Concurrent[A-LN-Z]|ConcurrentMap|CopyOnWrite|Blocking(Queue|Deque)|newConcurrent|concurrent\.\*'
          - any:
              - not: {regex: '\bclass \w+(<[^{]*>)?\s+extends\b'}
              - has:
                  all:
                    - any: [{kind: variable_declarator}, {kind: formal_parameter}]
                    - has: {field: name, pattern: $ITEMS}
                  stopBy: end
        stopBy: end
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          for (X x : xs) { if (x.old) xs.remove(x); }
        }
      }
    - |
      class A {
        void f() {
          for (String k : map.keySet()) { map.remove(k); }
          return;
        }
      }
  valid:
    - |
      class A {
        void f() {
          for (X x : xs) { if (x.old) { xs.remove(x); break; } }
        }
      }
    - |
      class A extends Base { void f() { for (String k : inherited.keySet()) { inherited.remove(k); } } }
    - |
      class A {
        void f() {
          for (X x : new ArrayList<>(xs)) { xs.remove(x); }
        }
      }
    - |
      class A {
        void f() {
          List<X> xs = new CopyOnWriteArrayList<>();
          for (X x : xs) { xs.remove(x); }
        }
      }
---
id: java-identical-operands
language: java
severity: warning
message: Both sides of this operator are the same expression
note: >-
  The same expression stands on both sides, so the comparison has a fixed answer or the second test
  adds nothing. This usually comes from copying one side and not editing it, which leaves the other
  value unchecked. Name the value that was meant on one side.
rule:
  any:
    - kind: binary_expression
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
                    all: [{any: [{kind: field_access}, {kind: method_invocation}]}, {pattern: $SIDE}]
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
    - kind: method_invocation
      all:
        - has: {field: name, regex: '^(equals|equalsIgnoreCase|compareTo|compare)$'}
        - any:
            - all:
                - has: {field: object, pattern: $SIDE}
                - has:
                    field: arguments
                    all: [{has: {nthChild: 1, pattern: $SIDE}}, {not: {has: {nthChild: 2}}}]
            - has:
                field: arguments
                all: [{has: {nthChild: 1, pattern: $SIDE}}, {has: {nthChild: 2, pattern: $SIDE}}]
        - not: {has: {field: arguments, has: {matches: effect, stopBy: end}}}
utils:
  effect:
    any:
      - kind: update_expression
      - kind: assignment_expression
      - kind: object_creation_expression
      - kind: method_invocation
        not:
          any:
            - has:
                field: name
                regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
            - all:
                - has:
                    field: name
                    regex: '^(get|is)[A-Z]'
                    not: {regex: 'Next|And|Byte|Char|Int|Long|Short|Bit|Random'}
                - has: {field: arguments, regex: '^\(\)$'}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          boolean b = a.getId() == a.getId();
        }
      }
    - |
      class A {
        void f() {
          boolean b = name.equals(name);
        }
      }
    - |
      class A {
        void f() {
          boolean b = Objects.equals(o.id, o.id);
        }
      }
    - |
      class A {
        void f() {
          boolean b = a != null && a != null;
        }
      }
  valid:
    - |
      class A {
        void f() {
          boolean b = x != x;
        }
      }
    - |
      class A {
        void f() {
          boolean b = id.equals(other.id);
        }
      }
    - |
      class A {
        void f() {
          boolean b = in.read() == in.read();
        }
      }
---
id: java-repeated-condition
language: java
severity: warning
message: This condition repeats an earlier one in the chain
note: >-
  An earlier branch of the same `if` chain tests exactly this condition, so this branch can never
  run. Change the condition to the case that was meant, or merge the two branches.
rule:
  kind: parenthesized_expression
  all:
    - inside:
        field: condition
        kind: if_statement
        inside: {field: alternative, kind: if_statement}
    - pattern: $COND
    - not: {any: [{regex: '\\'}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        inside:
          kind: if_statement
          has: {field: condition, pattern: $COND}
          stopBy: {not: {inside: {field: alternative, kind: if_statement}}}
utils:
  effect:
    any:
      - kind: update_expression
      - kind: assignment_expression
      - kind: object_creation_expression
      - kind: method_invocation
        not:
          any:
            - has:
                field: name
                regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
            - all:
                - has:
                    field: name
                    regex: '^(get|is)[A-Z]'
                    not: {regex: 'Next|And|Byte|Char|Int|Long|Short|Bit|Random'}
                - has: {field: arguments, regex: '^\(\)$'}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          if (a == 1) g(); else if (a == 1) h();
        }
      }
    - |
      class A {
        void f() {
          if (s.equals("a")) g(); else if (b) h(); else if (s.equals("a")) i();
        }
      }
  valid:
    - |
      class A {
        void f() {
          if (a == 1) g(); else if (a == 2) h();
        }
      }
    - |
      class A {
        void f() {
          if (it.next()) g(); else if (it.next()) h();
        }
      }
---
id: java-null-dereferenced-in-check
language: java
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
            - has: {field: left, pattern: '$VALUE == null'}
        - all:
            - has: {field: operator, regex: '^(\|\|)$'}
            - has: {field: left, pattern: '$VALUE != null'}
    - has:
        field: right
        all:
          - any:
              - all:
                  - any: [{kind: method_invocation}, {kind: field_access}]
                  - has: {field: object, pattern: $VALUE}
              - has:
                  all:
                    - any: [{kind: method_invocation}, {kind: field_access}]
                    - has: {field: object, pattern: $VALUE}
                  stopBy: end
          - not: {has: {kind: assignment_expression, stopBy: end}}
metadata:
  category: 'null'
  invalid:
    - |
      class A {
        void f() {
          if (s == null && s.isEmpty()) g();
        }
      }
    - |
      class A {
        void f() {
          boolean b = xs != null || xs.length > 0;
        }
      }
  valid:
    - |
      class A {
        void f() {
          boolean b = s == null || s.isEmpty();
        }
      }
    - |
      class A {
        void f() {
          boolean b = s == null && t.isEmpty();
        }
      }
    - |
      class A {
        void f() {
          boolean b = s != null || (s = load()) != null && s.ok();
        }
      }
---
id: java-self-assignment
language: java
severity: error
message: '`$NAME` is assigned to itself'
note: >-
  Both sides name the same variable, so the assignment changes nothing and the field keeps its old
  value. Usually `this.` is missing on the left, or the parameter is spelled differently. Assign the
  parameter to the field.
rule:
  kind: assignment_expression
  all:
    - has: {field: operator, regex: '^(=)$'}
    - has: {field: right, all: [{any: [{kind: identifier}, {kind: field_access}]}, {pattern: $NAME}]}
    - any:
        - has: {field: left, pattern: $NAME}
        - all:
            - has:
                field: left
                kind: field_access
                all: [{has: {field: object, kind: this}}, {has: {field: field, pattern: $NAME}}]
            - inside:
                inside:
                  inside:
                    all:
                      - any: [{kind: constructor_declaration}, {kind: method_declaration}]
                      - not:
                          any:
                            - has:
                                all:
                                  - any: [{kind: formal_parameter}, {kind: variable_declarator}]
                                  - has: {field: name, pattern: $NAME}
                                stopBy: end
                            - has: {kind: instanceof_expression, stopBy: end}
metadata:
  category: logic
  invalid:
    - |
      class A { A(int n) { n = n; } }
    - |
      class A { void setName(String nmae) { this.name = name; } }
  valid:
    - |
      class A { A(int n) { this.n = n; } }
    - |
      class A {
        void f() {
          n += n;
        }
      }
    - |
      class A {
        void f() {
          int n = g();
          this.n = n;
        }
      }
    - |
      class A { A(int... n) { this.n = n; } }
---
id: java-date-pattern-mix-up
language: java
severity: error
message: This date pattern uses the wrong letters
note: >-
  In a date pattern `YYYY` is the week-based year, `DD` the day of the year, `mm` minutes and `MM`
  the month. Used like this they give wrong dates, for `YYYY` only in the days around New Year.
  Write `yyyy-MM-dd HH:mm`.
rule:
  kind: string_literal
  regex: 'YYYY[-/.]?MM|(dd|MM)[-/. ]YYYY|MM[-/.]?DD|yyyy[-/.]?mm[-/.]?dd|dd[-/.]mm[-/.]yy|HH:MM'
  inside:
    kind: argument_list
    inside:
      any:
        - kind: object_creation_expression
          has: {field: type, regex: 'SimpleDateFormat$'}
        - kind: method_invocation
          has: {field: name, regex: '^(ofPattern)$'}
metadata:
  category: api-misuse
  invalid:
    - |
      class A {
        void f() {
          g(new SimpleDateFormat("YYYY-MM-dd"));
        }
      }
    - |
      class A {
        void f() {
          g(DateTimeFormatter.ofPattern("yyyy-mm-dd"));
        }
      }
  valid:
    - |
      class A {
        void f() {
          g(new SimpleDateFormat("yyyy-MM-dd HH:mm"));
        }
      }
    - |
      class A {
        void f() {
          g(DateTimeFormatter.ofPattern("YYYY-ww"));
        }
      }
    - |
      class A {
        void f() {
          log("expected YYYY-MM-DD");
        }
      }
---
id: java-regex-metacharacter-as-separator
language: java
severity: error
message: '`$METHOD` reads this separator as a regular expression'
note: >-
  The argument is a regular expression, in which `.` matches every character and `|` matches between
  characters. The text is cut up or replaced everywhere, not at the separator. Escape the character,
  or use `Pattern.quote`.
rule:
  kind: method_invocation
  all:
    - has: {field: name, regex: '^(split|replaceAll|replaceFirst)$', pattern: $METHOD}
    - has: {field: object, not: {regex: '(^|\.)[A-Z]\w*$|(?i:pattern|splitter)'}}
    - has:
        field: arguments
        all:
          - has: {nthChild: 1, regex: '^("[.|]"|"\|\|"|File\.separator)$'}
          - not: {has: {nthChild: 2, regex: '^"[*xX#• ]"$'}}
metadata:
  category: api-misuse
  invalid:
    - |
      class A {
        void f() {
          g(version.split("."));
        }
      }
    - |
      class A {
        void f() {
          g(line.split("|", 2));
        }
      }
    - |
      class A {
        void f() {
          g(name.replaceAll(".", "/"));
        }
      }
  valid:
    - |
      class A {
        void f() {
          g(s.split("\\."));
        }
      }
    - |
      class A {
        void f() {
          g(StringUtils.split(s, "."));
        }
      }
    - |
      class A {
        void f() {
          g(secret.replaceAll(".", "*"));
        }
      }
---
id: java-empty-if-body
language: java
severity: error
message: A stray semicolon ends this `if`
note: >-
  The semicolon after the condition is the whole body of the `if`. The block below it runs whether
  or not the condition holds. Remove the semicolon.
rule:
  kind: if_statement
  all:
    - has: {field: consequence, regex: '^(;)$'}
    - not: {has: {field: alternative, pattern: $_}}
    - precedes: {kind: block}
metadata:
  category: logic
  invalid:
    - |
      class A {
        void f() {
          if (a); { g(); }
        }
      }
    - |
      class A {
        void f() {
          if (n > 0);
          {
            g();
          }
        }
      }
  valid:
    - |
      class A {
        void f() {
          if (a) { g(); }
        }
      }
    - |
      class A {
        void f() {
          if (a) ; else g();
        }
      }
---
id: java-request-data-injection
language: java
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  kind: method_invocation
  all:
    - has:
        field: name
        regex: '^(executeQuery|executeUpdate|execute|prepareStatement|createQuery|createNativeQuery|queryForList|queryForObject|exec)$'
    - has:
        field: arguments
        has:
          nthChild: 1
          kind: binary_expression
          has:
            kind: method_invocation
            regex: '^(req|request)\.get(Parameter|Header)\([^()]*\)$'
            stopBy: {not: {any: [{kind: binary_expression}, {kind: parenthesized_expression}]}}
metadata:
  category: security
  invalid:
    - |
      class A {
        void f() {
          st.executeQuery("select a from t where b = '" + request.getParameter("b") + "'");
        }
      }
    - |
      class A {
        void f() {
          Runtime.getRuntime().exec("ping " + req.getParameter("host"));
        }
      }
  valid:
    - |
      class A {
        void f() {
          st.setString(1, request.getParameter("a"));
        }
      }
    - |
      class A {
        void f() {
          st.executeQuery("select a from t limit " + Integer.parseInt(request.getParameter("n")));
        }
      }
