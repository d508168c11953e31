id: javascript-constant-comparison
language: javascript
severity: error
message: This comparison always gives the same answer
note: >-
  Nothing equals `NaN`, a new `[]` or `{}` is identical to no other object, and `typeof` only yields
  a fixed set of lower-case strings. The test therefore never depends on the value. Use
  `Number.isNaN`, check the length or keys, or compare `typeof` with a name it can return.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(==|===|!=|!==)$'}
    - any:
        - has: {field: left, regex: '^(NaN|Number\.NaN)$'}
        - has: {field: right, regex: '^(NaN|Number\.NaN)$'}
        - all:
            - has: {field: operator, regex: '^(===|!==)$'}
            - any:
                - has: {field: left, any: [{kind: array}, {kind: object}]}
                - has: {field: right, any: [{kind: array}, {kind: object}]}
        - all:
            - any:
                - has:
                    field: left
                    kind: unary_expression
                    has: {field: operator, regex: '^(typeof)$'}
                - has:
                    field: right
                    kind: unary_expression
                    has: {field: operator, regex: '^(typeof)$'}
            - any:
                - has:
                    field: left
                    any:
                      - kind: undefined
                      - kind: 'null'
                      - kind: string
                        not:
                          regex: '^.(undefined|object|boolean|number|string|function|symbol|bigint|unknown).$'
                - has:
                    field: right
                    any:
                      - kind: undefined
                      - kind: 'null'
                      - kind: string
                        not:
                          regex: '^.(undefined|object|boolean|number|string|function|symbol|bigint|unknown).$'
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      if (x === NaN) f();
    - |
      if (list !== []) f();
    - |
      typeof x === "array";
    - |
      typeof x !== undefined;
  valid:
    - |
      Number.isNaN(x);
    - |
      typeof x === "undefined";
    - |
      typeof x === kind;
    - |
      list.length === 0;
---
id: javascript-negation-precedence
language: javascript
severity: error
message: '`!` applies to the left operand only'
note: >-
  `!` binds tighter than `in`, `instanceof` and `===`, so a boolean is tested instead of the value.
  The result does not depend on the value as intended. Negate the whole test, as in `!(key in
  object)`, or use `!==`.
rule:
  kind: binary_expression
  all:
    - has: {field: left, kind: unary_expression, has: {field: operator, regex: '^(!)$'}}
    - any:
        - has: {field: operator, regex: '^(in|instanceof)$'}
        - all:
            - has: {field: operator, regex: '^(===|!==)$'}
            - has:
                field: right
                any:
                  - kind: string
                  - kind: number
                  - kind: 'null'
                  - kind: undefined
                  - regex: '^(-1)$'
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      if (!key in object) f();
    - |
      if (!err instanceof Error) f();
    - |
      if (!typeof x === "string") f();
    - |
      if (!list.indexOf(x) === -1) f();
  valid:
    - |
      !(key in object);
    - |
      !a === !b;
    - |
      a === flag;
---
id: javascript-identical-operands
language: javascript
severity: warning
message: Both sides of this operator are the same expression
note: >-
  The same expression stands on both sides, so the comparison has a fixed answer or the second test
  adds nothing. This usually comes from copying one side and not editing it, which leaves the other
  value unchecked. Name the value that was meant on one side.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=|-|==|===)$'}
    - has: {field: right, pattern: $SIDE}
    - any:
        - all:
            - has: {field: operator, regex: '^(&&|\|\||<|>|<=|>=|-)$'}
            - has: {field: left, pattern: $SIDE}
        - all:
            - has: {field: operator, regex: '^(==|===)$'}
            - has:
                field: left
                all: [{kind: member_expression, not: {regex: '(?i)value$'}}, {pattern: $SIDE}]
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
      - kind: update_expression
      - kind: assignment_expression
      - kind: augmented_assignment_expression
      - kind: yield_expression
      - kind: new_expression
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      a.id === a.id;
    - |
      list.sort((a, b) => a.n - a.n);
    - |
      if (ok && a.w > 0 && a.w > 0) f();
  valid:
    - |
      x !== x;
    - |
      a.id === b.id;
    - |
      next() && next();
    - |
      x === x;
    - |
      const notNaN = cell.rawValue === cell.rawValue;
---
id: javascript-repeated-condition
language: javascript
severity: warning
message: This condition repeats an earlier one in the chain
note: >-
  An earlier branch of the same `if` chain tests exactly this condition, so this branch can never
  run. Change the condition to the case that was meant, or merge the two branches.
rule:
  kind: parenthesized_expression
  all:
    - inside: {field: condition, kind: if_statement, inside: {kind: else_clause}}
    - pattern: $COND
    - not: {any: [{regex: '\\'}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        inside:
          kind: if_statement
          has: {field: condition, pattern: $COND}
          stopBy:
            not: {any: [{kind: else_clause}, {kind: if_statement, inside: {kind: else_clause}}]}
utils:
  effect:
    any:
      - kind: await_expression
      - kind: update_expression
      - kind: assignment_expression
      - kind: augmented_assignment_expression
      - kind: yield_expression
      - kind: new_expression
      - kind: call_expression
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      if (a === 1) f(); else if (a === 1) g();
    - |
      if (a) f(); else if (s.startsWith("x")) g(); else if (c) h(); else if (s.startsWith("x")) i();
  valid:
    - |
      if (a === 1) f(); else if (a === 2) g();
    - |
      if (eat()) f(); else if (eat()) g();
    - |
      if (a) { if (b) f(); else if (a) g(); }
---
id: javascript-or-with-bare-literal
language: javascript
severity: error
message: A bare literal after `||` makes this always true
note: >-
  `x === "a" || "b"` is read as `(x === "a") || "b"`, and a non-empty literal is always truthy. The
  condition holds for every value. Repeat the comparison, or write `["a", "b"].includes(x)`.
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^(\|\|)$'}
    - has:
        field: right
        all: [{any: [{kind: string}, {kind: number}]}, {not: {regex: '^(0|1|''''|"")$'}}]
    - has: {field: left, kind: binary_expression, has: {field: operator, regex: '^(==|===|!=|!==)$'}}
    - any:
        - inside:
            kind: parenthesized_expression
            inside: {field: condition, any: [{kind: if_statement}, {kind: while_statement}]}
            stopBy:
              not:
                any:
                  - kind: parenthesized_expression
                  - kind: binary_expression
                    has: {field: operator, regex: '^(&&|\|\|)$'}
                  - kind: unary_expression
                    has: {field: operator, regex: '^(!)$'}
        - inside: {field: condition, kind: ternary_expression}
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      if (x === "a" || "b") f();
    - |
      const n = code == 200 || 204 ? 1 : 0;
  valid:
    - |
      if (x === "a" || x === "b") f();
    - |
      const label = x === 1 || "none";
    - |
      if ((x || "a") === y) f();
---
id: javascript-discarded-result
language: javascript
severity: warning
message: The result of `$METHOD` is thrown away
note: >-
  This method returns a new value and leaves the original untouched. As a statement of its own it
  does nothing, and the code below still sees the old value. Assign the result.
rule:
  kind: call_expression
  all:
    - inside: {kind: expression_statement}
    - any:
        - all:
            - has:
                field: function
                kind: member_expression
                all:
                  - has:
                      field: property
                      regex: '^(trim|trimStart|trimEnd|toLowerCase|toUpperCase)$'
                      pattern: $METHOD
                  - has: {field: object, not: {kind: this}}
            - has: {field: arguments, regex: '^\(\)$'}
        - has:
            field: function
            kind: member_expression
            has:
              field: property
              regex: '^(padStart|padEnd|toFixed|toSorted|toReversed|toSpliced|substring|substr)$'
              pattern: $METHOD
        - all:
            - has:
                field: function
                kind: member_expression
                all:
                  - has: {field: property, regex: '^(concat)$', pattern: $METHOD}
                  - has: {field: object, not: {kind: this}}
            - has:
                field: arguments
                all:
                  - has: {nthChild: 1}
                  - not:
                      has:
                        any:
                          - kind: function_declaration
                          - kind: function_expression
                          - kind: arrow_function
                          - kind: method_definition
                          - kind: generator_function
                          - kind: generator_function_declaration
                        stopBy: end
        - all:
            - has:
                field: function
                kind: member_expression
                all:
                  - has: {field: property, regex: '^(replace|replaceAll)$', pattern: $METHOD}
                  - has:
                      field: object
                      not:
                        regex: '(?i)(classList|location|router|history|navigation|magic\w*|^this)$'
            - has:
                field: arguments
                all:
                  - has: {nthChild: 1, kind: regex}
                  - has: {nthChild: 2, any: [{kind: string}, {kind: template_string}]}
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      name.trim();
    - |
      list.concat(more);
    - |
      text.replace(/\s+/g, " ");
  valid:
    - |
      name = name.trim();
    - |
      text.replace(/a/g, (m) => found.push(m));
    - |
      el.classList.replace("a", "b");
    - |
      location.replace("/home");
    - |
      text.replace(/a/g, collect);
---
id: javascript-error-not-thrown
language: javascript
severity: error
message: An error is created but never thrown
note: >-
  This statement builds an error object and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it, or pass it to `reject` or the callback.
rule:
  kind: new_expression
  all:
    - inside: {kind: expression_statement}
    - has: {field: constructor, regex: '(Error|Exception)$'}
metadata:
  category: error-handling
  also: [typescript, tsx]
  invalid:
    - |
      if (!id) { new Error("no id"); }
    - |
      new errors.NotFoundException();
  valid:
    - |
      throw new Error("bad");
    - |
      const e = new Error("bad");
    - |
      new ErrorReporter(app);
---
id: javascript-async-predicate
language: javascript
severity: error
message: '`$METHOD` does not wait for an async callback'
note: >-
  An async function returns a promise, which is always truthy, and this array method uses the return
  value at once. Every element passes the test, whatever the callback resolves to. Await the answers
  first with `Promise.all`, or use a `for...of` loop.
rule:
  kind: call_expression
  all:
    - has:
        field: function
        kind: member_expression
        all:
          - has:
              field: property
              regex: '^(filter|some|every|find|findIndex|findLast|findLastIndex|sort)$'
              pattern: $METHOD
          - has: {field: object, not: {regex: '(?i)^(async|bluebird|promise)\b|Readable|[sS]tream'}}
    - has:
        field: arguments
        has:
          nthChild: 1
          all: [{any: [{kind: arrow_function}, {kind: function_expression}]}, {regex: '^async\b'}]
    - not:
        any:
          - inside: {kind: await_expression}
          - inside: {kind: member_expression, regex: '\.(then|toArray|catch)$'}
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      const ys = xs.filter(async (x) => await check(x));
    - |
      if (xs.some(async function (x) { return check(x); })) f();
  valid:
    - |
      await Promise.all(xs.map(async (x) => check(x)));
    - |
      const ys = xs.filter((x) => x.ok);
    - |
      const ys = await async.filter(xs, async (x) => check(x));
    - |
      const y = await source.find(async (x) => check(x));
---
id: javascript-async-foreach
language: javascript
severity: warning
message: '`forEach` does not wait for its async callback'
note: >-
  `forEach` ignores the promises that its callback returns. The surrounding code moves on before the
  awaited work is done, and a failure becomes an unhandled rejection. Use `for...of`, or `await
  Promise.all(items.map(...))`.
rule:
  kind: member_expression
  all:
    - has: {field: property, regex: '^(forEach)$'}
    - not:
        has:
          field: object
          regex: '(?i)^(async|bluebird|promise)\b|Readable|[sS]tream|[cC]ursor|\.find\('
    - inside:
        field: function
        kind: call_expression
        all:
          - has:
              field: arguments
              has:
                nthChild: 1
                all:
                  - any: [{kind: arrow_function}, {kind: function_expression}]
                  - regex: '^async\b'
                  - has: {kind: await_expression, stopBy: end}
          - any:
              - all:
                  - inside: {kind: await_expression}
                  - has:
                      field: function
                      has:
                        field: object
                        regex: '^Object\.(keys|values|entries)\(|^\[|\.(filter|map)\('
              - inside:
                  kind: expression_statement
                  all:
                    - precedes:
                        any:
                          - kind: return_statement
                            has: {pattern: $_}
                          - all:
                              - any: [{kind: expression_statement}, {kind: lexical_declaration}]
                              - regex: '^(await |(const|let) [^=]+= await |res\.)'
                        stopBy: end
                    - inside:
                        all:
                          - any:
                              - kind: function_declaration
                              - kind: function_expression
                              - kind: arrow_function
                              - kind: method_definition
                              - kind: generator_function
                              - kind: generator_function_declaration
                          - regex: '^((public|private|protected|static) )*async\b'
                        stopBy:
                          any:
                            - kind: function_declaration
                            - kind: function_expression
                            - kind: arrow_function
                            - kind: method_definition
                            - kind: generator_function
                            - kind: generator_function_declaration
metadata:
  category: concurrency
  also: [typescript, tsx]
  invalid:
    - |
      async function f() { const out = []; xs.forEach(async (x) => { out.push(await load(x)); }); return out; }
    - |
      class A { async f() { xs.forEach(async (x) => { await save(x); }); await db.close(); } }
    - |
      async function f() { await Object.keys(o).forEach(async (k) => { await save(k); }); }
  valid:
    - |
      async function f() { for (const x of xs) await save(x); return 1; }
    - |
      function f() { xs.forEach(async (x) => { await ping(x); }); }
    - |
      async function f() { await cursor.forEach(async (x) => { await save(x); }); }
---
id: javascript-promise-as-condition
language: javascript
severity: error
message: A promise is tested without `await`
note: >-
  This call returns a promise, and a promise is always truthy. The branch taken does not depend on
  the result, so a failed check passes. Put `await` in front of the call.
rule:
  kind: call_expression
  all:
    - any:
        - inside:
            kind: parenthesized_expression
            inside: {field: condition, any: [{kind: if_statement}, {kind: while_statement}]}
            stopBy:
              not:
                any:
                  - kind: parenthesized_expression
                  - kind: binary_expression
                    has: {field: operator, regex: '^(&&|\|\|)$'}
                  - kind: unary_expression
                    has: {field: operator, regex: '^(!)$'}
        - inside: {field: condition, kind: ternary_expression}
    - any:
        - has:
            field: function
            regex: '^(fetch|bcrypt(js)?\.compare|argon2\.verify|(fs\.promises|fsPromises|fsp)\.\w+|(fs|fse)\.pathExists)$'
        - all:
            - has: {field: function, kind: identifier, pattern: $NAME}
            - inside:
                kind: program
                regex: async
                has:
                  any:
                    - matches: async-declaration
                    - kind: export_statement
                      has: {matches: async-declaration}
                stopBy: end
            - not:
                inside:
                  all:
                    - any:
                        - kind: function_declaration
                        - kind: function_expression
                        - kind: arrow_function
                        - kind: method_definition
                        - kind: generator_function
                        - kind: generator_function_declaration
                    - any:
                        - has: {field: parameters, has: {pattern: $NAME, stopBy: end}}
                        - has:
                            all:
                              - any: [{kind: variable_declarator}, {kind: function_declaration}]
                              - has: {field: name, pattern: $NAME}
                            stopBy: end
                  stopBy: end
        - all:
            - has:
                field: function
                kind: member_expression
                all: [{has: {field: object, kind: this}}, {has: {field: property, pattern: $NAME}}]
            - inside:
                kind: class_body
                has:
                  kind: method_definition
                  all:
                    - has: {regex: '^(async)$'}
                    - not: {has: {regex: '^(static)$'}}
                    - has: {field: name, pattern: $NAME}
                stopBy:
                  any:
                    - kind: class_body
                    - kind: function_expression
                    - kind: function_declaration
                    - kind: object
utils:
  async-declaration:
    any:
      - kind: function_declaration
        regex: '^async\b'
        has: {field: name, pattern: $NAME}
      - kind: lexical_declaration
        regex: '^const'
        has:
          kind: variable_declarator
          all:
            - has: {field: name, pattern: $NAME}
            - has:
                field: value
                all:
                  - any: [{kind: arrow_function}, {kind: function_expression}]
                  - regex: '^async\b'
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      if (!bcrypt.compare(given, hash)) deny();
    - |
      export async function allowed(u) { return u.admin; }
      function f(u) { if (u && allowed(u)) g(); }
    - |
      class A { async has(k) {} f() { if (!this.has(1)) g(); } }
    - |
      const ok = async () => true;
      if (ok()) g();
  valid:
    - |
      async function f() { if (await bcrypt.compare(a, b)) g(); }
    - |
      function ok() { return true; }
      if (ok()) g();
    - |
      async function ok() {}
      function f(ok) { if (ok()) g(); }
---
id: javascript-return-in-finally
language: javascript
severity: warning
message: Returning from `finally` swallows exceptions
note: >-
  A `return` in a `finally` block replaces whatever was leaving the `try`, an exception included.
  The caller sees a normal result and the failure is lost. Move the `return` after the `try`
  statement.
rule:
  kind: return_statement
  inside:
    kind: statement_block
    inside:
      kind: finally_clause
      inside:
        kind: try_statement
        not:
          has:
            kind: catch_clause
            not: {has: {any: [{kind: throw_statement}, {kind: return_statement}], stopBy: end}}
metadata:
  category: error-handling
  also: [typescript, tsx]
  invalid:
    - |
      function f() { try { g(); } finally { return 1; } }
    - |
      function f() { try { g(); } catch (e) { throw wrap(e); } finally { close(); return r; } }
  valid:
    - |
      function f() { try { return g(); } finally { close(); } }
    - |
      function f() { try { g(); } catch (e) { log(e); } finally { return 1; } }
---
id: javascript-duplicate-key
language: javascript
severity: warning
message: The key `$KEY` appears twice in this object
note: >-
  An earlier entry of the same literal has this key with a different value. The later entry wins and
  the earlier value is silently lost. Correct the key, or delete the entry that is not wanted.
rule:
  kind: pair
  all:
    - inside: {kind: object, not: {regex: '^(?:[^,]*,){200}'}}
    - has:
        field: key
        all:
          - any: [{kind: property_identifier}, {kind: string}, {kind: number}]
          - not: {regex: '\\'}
          - pattern: $KEY
    - has: {field: value, pattern: $VALUE}
    - follows:
        kind: pair
        all: [{has: {field: key, pattern: $KEY}}, {not: {has: {field: value, pattern: $VALUE}}}]
        stopBy: end
metadata:
  category: logic
  also: [typescript, tsx]
  invalid:
    - |
      x = { a: 1, b: 2, a: 3 };
    - |
      find({ $or: [a], $or: [b] });
  valid:
    - |
      x = { a: 1, b: { a: 2 } };
    - |
      x = { a: 1, a: 1 };
    - |
      x = { [next()]: 1, [next()]: 2 };
---
id: javascript-listener-never-removed
language: javascript
severity: warning
message: A new function cannot match the listener being removed
note: >-
  Listeners are removed by identity, and `bind` or an inline function makes a new function each
  time. Nothing is removed, so the old listener keeps firing and keeps its object alive. Store the
  function once and pass that same reference when adding and removing.
rule:
  kind: call_expression
  all:
    - has:
        field: function
        kind: member_expression
        has: {field: property, regex: '^(removeEventListener|removeListener)$', pattern: $METHOD}
    - has:
        field: arguments
        has:
          nthChild: 2
          any:
            - kind: arrow_function
            - kind: function_expression
            - kind: call_expression
              has: {field: function, regex: '\.bind$'}
metadata:
  category: resource
  also: [typescript, tsx]
  invalid:
    - |
      el.removeEventListener("click", this.onClick.bind(this));
    - |
      bus.removeListener("data", () => f());
  valid:
    - |
      el.removeEventListener("click", this.onClick);
    - |
      el.addEventListener("click", () => f());
---
id: javascript-request-data-injection
language: javascript
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  kind: call_expression
  all:
    - has:
        field: function
        regex: '\.(query|execute|raw|\$queryRawUnsafe|\$executeRawUnsafe)$|^((child_process|cp)\.)?(exec|execSync)$'
    - has:
        field: arguments
        kind: arguments
        has:
          nthChild: 1
          all:
            - matches: splice
            - has:
                kind: member_expression
                regex: '^(req|request|ctx\.request)\.(query|body|params|cookies)\.\w+$'
                stopBy:
                  not:
                    any:
                      - matches: splice
                      - kind: template_substitution
                      - kind: parenthesized_expression
utils:
  splice:
    any:
      - kind: template_string
      - kind: binary_expression
        has: {field: operator, regex: '^(\+)$'}
metadata:
  category: security
  also: [typescript, tsx]
  invalid:
    - |
      db.query(`select * from t where id = ${req.params.id}`);
    - |
      exec("convert " + req.body.file + " out.png");
  valid:
    - |
      db.query("select * from t where id = ?", [req.params.id]);
    - |
      db.query(`select * from t limit ${Number(req.query.n)}`);
    - |
      db.query(sql`select * from t where id = ${req.params.id}`);
    - |
      db.query(`select * from t order by a ${req.query.up ? "asc" : "desc"}`);
