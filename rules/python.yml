id: python-discarded-result
language: python
severity: warning
message: The result of this call is thrown away
note: >-
  Strings and datetimes cannot be changed in place, and `sorted` leaves its argument alone: these
  calls only return a new value. As a statement of its own the call does nothing, and the code below
  still sees the old value. Assign the result, as in `name = name.strip()`.
rule:
  kind: call
  all:
    - inside: {kind: expression_statement}
    - any:
        - has:
            field: function
            kind: attribute
            has:
              field: attribute
              regex: '^(strip|lstrip|rstrip|upper|casefold|removeprefix|removesuffix|zfill|ljust|rjust|astimezone)$'
              pattern: $METHOD
        - all:
            - has:
                field: function
                kind: attribute
                all:
                  - has: {field: attribute, regex: '^(lower)$', pattern: $METHOD}
                  - has:
                      field: object
                      regex: '(?i)(name|text|str|string|line|word|key|email|value|url|path|host|^s)$'
            - has: {field: arguments, regex: '^\(\)$'}
        - all:
            - has:
                field: function
                kind: attribute
                all:
                  - has: {field: attribute, regex: '^(replace)$', pattern: $METHOD}
                  - has: {field: object, not: {regex: '^(os|shutil)$'}}
            - has:
                field: arguments
                any:
                  - all:
                      - has: {kind: string, nthChild: 1}
                      - has: {kind: string, nthChild: 2}
                      - not: {any: [{has: {nthChild: 3}}, {regex: '^\(.(\d+\.\d+|sel\.|insert)'}]}
                  - regex: '^\(\s*(tzinfo|microsecond|hour)='
        - has: {field: function, regex: '^sorted$'}
    - not:
        inside:
          any:
            - kind: block
              inside:
                kind: try_statement
                has: {kind: except_clause, regex: '^except[^:]*(Attribute|Type|Value|Overflow)Error'}
            - kind: with_statement
              regex: '^with[^:]*([rR]aises|suppress)'
          stopBy: {any: [{kind: function_definition}, {kind: lambda}]}
metadata:
  category: logic
  invalid:
    - |
      line.strip()
    - |
      row["title"].replace("-", " ")
    - |
      sorted(items, key=len)
    - |
      stamp.replace(tzinfo=utc)
    - |
      email.lower()
  valid:
    - |
      name = name.strip()
    - |
      os.replace("a.tmp", "a")
    - |
      window.lower()
    - |
      try:
          value.strip()
      except AttributeError:
          value = ""
    - |
      path.replace(target)
---
id: python-mutable-default-mutated
language: python
severity: warning
message: The shared default value of `$NAME` is modified
note: >-
  The default of this parameter is a list, dict or set that is built once, when the function is
  defined. Changing it here carries data from one call into every later call that omits the
  argument. Default to `None` and create the container inside the function.
rule:
  all:
    - any: [{kind: call}, {kind: assignment}, {kind: augmented_assignment}]
    - any:
        - kind: call
          all:
            - inside: {kind: expression_statement}
            - has:
                field: function
                kind: attribute
                all:
                  - has:
                      field: attribute
                      regex: '^(append|extend|insert|add|update)$'
                      pattern: $METHOD
                  - has: {field: object, kind: identifier, pattern: $NAME}
        - kind: assignment
          has: {field: left, kind: subscript, has: {field: value, kind: identifier, pattern: $NAME}}
        - kind: augmented_assignment
          has: {field: left, kind: identifier, pattern: $NAME}
    - inside:
        kind: function_definition
        all:
          - has:
              field: parameters
              has:
                all:
                  - any: [{kind: default_parameter}, {kind: typed_default_parameter}]
                  - has: {field: name, pattern: $NAME, not: {regex: '(?i)^_|cache|memo'}}
                  - has: {field: value, regex: '^(\[\]|\{\}|(list|dict|set)\(\))$'}
          - not:
              has:
                kind: assignment
                has:
                  field: left
                  any:
                    - pattern: $NAME
                      not: {inside: {any: [{kind: subscript}, {kind: attribute}]}}
                    - has:
                        pattern: $NAME
                        not: {inside: {any: [{kind: subscript}, {kind: attribute}]}}
                        stopBy: end
                stopBy: end
        stopBy: {any: [{kind: function_definition}, {kind: lambda}]}
    - not:
        inside:
          kind: if_statement
          has: {field: condition, pattern: $NAME}
          stopBy: {any: [{kind: function_definition}, {kind: lambda}]}
    - not:
        kind: assignment
        any:
          - all:
              - has: {field: left, has: {field: subscript, kind: string}}
              - has:
                  field: right
                  all:
                    - any:
                        - kind: string
                        - kind: integer
                        - kind: 'true'
                        - kind: 'false'
                        - kind: none
                    - not: {regex: '\{'}
          - inside:
              kind: function_definition
              has:
                kind: comparison_operator
                has: {pattern: $NAME, follows: {regex: '^(not\s+)?in$'}}
                stopBy: end
              stopBy: {any: [{kind: function_definition}, {kind: lambda}]}
    - not:
        kind: assignment
        all:
          - has: {field: left, has: {field: subscript, kind: string}}
          - inside: {inside: {kind: block, inside: {kind: function_definition}}}
metadata:
  category: logic
  invalid:
    - |
      def f(x, items=[]):
          items.append(x)
          return items
    - |
      def f(token, headers: dict = {}):
          if token:
              headers["Auth"] = token
    - |
      def f(x, seen=set()):
          seen.add(x)
    - |
      def f(x, args=[]):
          args += [x]
  valid:
    - |
      def f(items=[]):
          return len(items)
    - |
      def f(items=[]):
          items = list(items)
          items.append(1)
    - |
      def f(body, headers={}):
          if body:
              headers["Accept"] = "text/plain"
    - |
      def known(p, table={}):
          if p in table:
              return True
          table[p] = True
    - |
      def f(self, headers={}):
          headers.setdefault("Agent", self.agent)
    - |
      def f(n, cache={}):
          cache[n] = n * n
    - |
      def f(opts={}):
          opts["mode"] = 1
          run(opts)
---
id: python-exception-not-raised
language: python
severity: error
message: An exception is created but never raised
note: >-
  This statement builds an exception object and drops it. Execution carries on as though the check
  had passed. Put `raise` in front of it.
rule:
  kind: call
  all:
    - inside: {kind: expression_statement}
    - has:
        field: function
        regex: '^([a-z_]+\.)*(Exception|[A-Z]\w*(Error|Exception)|PermissionDenied|Http404)$'
    - not:
        has:
          field: function
          regex: '^([a-z_]+\.)*(Log|Print|Show|Report|Set|Get|Raise|Throw|Handle|On|Check|Clear|Write|Add|Display|Send|Fatal|Emit)[A-Z]|^(self|cls|parser)\.'
metadata:
  category: error-handling
  invalid:
    - |
      if n < 0:
          ValueError("negative")
    - |
      def f():
          NotImplementedError()
    - |
      errors.ConfigError(f"no {key}")
  valid:
    - |
      raise ValueError("bad")
    - |
      err = ValueError("bad")
    - |
      self.assertError("x")
    - |
      LogError("bad")
    - |
      win32api.SetLastError(0)
---
id: python-or-with-bare-literal
language: python
severity: error
message: A bare literal after `or` makes this always true
note: >-
  `x == "a" or "b"` is read as `(x == "a") or "b"`, and a non-empty literal is always true. The
  condition therefore holds for every value. Write `x in ("a", "b")`, or repeat the comparison for
  each literal.
rule:
  kind: boolean_operator
  all:
    - has: {field: operator, regex: '^(or)$'}
    - any:
        - all:
            - has: {field: left, kind: comparison_operator}
            - has:
                field: right
                all: [{any: [{kind: string}, {kind: integer}]}, {not: {regex: '^(0|''''|"")$'}}]
        - all:
            - has:
                field: left
                kind: string
                all: [{any: [{kind: string}, {kind: integer}]}, {not: {regex: '^(0|''''|"")$'}}]
            - has: {field: right, kind: comparison_operator}
    - any:
        - inside:
            field: condition
            any: [{kind: if_statement}, {kind: elif_clause}, {kind: while_statement}]
        - inside: {kind: if_clause}
        - inside:
            any:
              - inside:
                  field: condition
                  any: [{kind: if_statement}, {kind: elif_clause}, {kind: while_statement}]
              - inside: {kind: if_clause}
            stopBy:
              not:
                any:
                  - kind: boolean_operator
                  - kind: parenthesized_expression
                  - kind: not_operator
    - not:
        inside:
          any: [{kind: comparison_operator}, {kind: call}]
          stopBy:
            not:
              any: [{kind: boolean_operator}, {kind: parenthesized_expression}, {kind: not_operator}]
metadata:
  category: logic
  invalid:
    - |
      if x == "a" or "b":
          pass
    - |
      while code == 1 or 2 or 3:
          pass
    - |
      if "a" or "b" in text:
          pass
    - |
      if ok and (x != 1 or 2):
          pass
  valid:
    - |
      if x == "a" or x == "b":
          pass
    - |
      label = x == 1 or "none"
    - |
      if (name or "a") == "b":
          pass
---
id: python-identity-with-literal
language: python
severity: warning
message: '`is` compares identity, not value, with this literal'
note: >-
  `is` asks whether two operands are the same object. An equal string, number or container is often
  a different object, so the test fails unpredictably, and it always fails for a new list or dict.
  Use `==` or `!=`.
rule:
  kind: comparison_operator
  has:
    all:
      - any:
          - kind: string
          - kind: integer
          - kind: float
          - kind: list
          - kind: dictionary
          - kind: set
      - any: [{follows: {regex: '^is(\s+not)?$'}}, {precedes: {regex: '^is(\s+not)?$'}}]
metadata:
  category: logic
  invalid:
    - |
      x is "a"
    - |
      if n is not 1000:
          pass
    - |
      items is []
  valid:
    - |
      x is None
    - |
      x == "a"
    - |
      x is not True
    - |
      x == "is"
---
id: python-nan-comparison
language: python
severity: error
message: Comparing with NaN always gives the same answer
note: >-
  NaN is unequal to everything, itself included, so `==` is always false and `!=` always true. The
  missing values this test looks for are never found. Use `math.isnan`, `numpy.isnan` or
  `pandas.isna`.
rule:
  kind: comparison_operator
  has:
    all:
      - any: [{kind: attribute}, {kind: call}]
      - regex: '^((np|numpy|math|torch)\.(nan|NaN|NAN)|float\(["''](?i:nan)["'']\))$'
      - any: [{follows: {regex: '^(==|!=)$'}}, {precedes: {regex: '^(==|!=)$'}}]
metadata:
  category: logic
  invalid:
    - |
      x == np.nan
    - |
      df[df["a"] != np.NaN]
    - |
      float("nan") == x
  valid:
    - |
      x is np.nan
    - |
      x == float("inf")
---
id: python-assert-on-tuple
language: python
severity: warning
message: Asserting a tuple always passes
note: >-
  The parentheses turn the condition and its message into one tuple, and a non-empty tuple is true.
  The assertion can never fail. Write `assert condition, message`.
rule:
  kind: assert_statement
  has: {kind: tuple, nthChild: 1, regex: ','}
metadata:
  category: logic
  invalid:
    - |
      assert (a == b, "differ")
    - |
      assert(
          n > 0,
          "empty",
      )
  valid:
    - |
      assert (a == b), "differ"
    - |
      assert (a, b) == pair
    - |
      assert ok, (a, b)
---
id: python-except-with-or
language: python
severity: error
message: Only one of these exception types is caught
note: >-
  `except A or B` evaluates the expression first, which yields a single class. The other exception
  is not handled and escapes. List the classes in a tuple: `except (A, B)`.
rule:
  kind: boolean_operator
  all:
    - inside:
        kind: except_clause
        stopBy: {not: {any: [{kind: as_pattern}, {kind: parenthesized_expression}]}}
    - has: {field: left, regex: '(^|\.)[A-Z]\w*[a-z]\w*$'}
metadata:
  category: error-handling
  invalid:
    - |
      try:
          f()
      except KeyError or OSError:
          pass
    - |
      try:
          f()
      except (KeyError or json.JSONDecodeError) as e:
          pass
  valid:
    - |
      try:
          f()
      except (KeyError, OSError):
          a or b
    - |
      try:
          f()
      except (retry_on or Exception):
          pass
---
id: python-return-in-finally
language: python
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
      inside:
        kind: try_statement
        not:
          has:
            kind: except_clause
            regex: '^except(\s+(Base)?Exception\b|\s*:)'
            not: {has: {kind: raise_statement, stopBy: end}}
metadata:
  category: error-handling
  invalid:
    - |
      def f():
          try:
              r = g()
          finally:
              close()
              return r
    - |
      def f():
          try:
              g()
          except Exception as e:
              raise Failed() from e
          finally:
              return 1
  valid:
    - |
      def f():
          try:
              return g()
          finally:
              close()
    - |
      def f():
          try:
              g()
          except Exception:
              log()
          finally:
              return 1
---
id: python-collection-changed-while-iterated
language: python
severity: error
message: Items are removed from `$ITEMS` while looping over it
note: >-
  The loop walks the same collection that this statement shrinks. A list silently skips the element
  after each removed one, and a dict or set raises `RuntimeError`. Loop over a copy, such as
  `list(items)`, or build a new collection.
rule:
  all:
    - any: [{kind: expression_statement}, {kind: delete_statement}]
    - any:
        - has:
            kind: call
            all:
              - has:
                  field: function
                  kind: attribute
                  all:
                    - has: {field: attribute, regex: '^(remove|discard|pop)$', pattern: $METHOD}
                    - has:
                        field: object
                        all:
                          - any: [{kind: identifier}, {kind: attribute}]
                          - not: {regex: '^(self)$'}
                          - pattern: $ITEMS
              - has: {field: arguments, has: {nthChild: 1, kind: identifier, pattern: $KEY}}
        - kind: delete_statement
          has:
            kind: subscript
            all:
              - has: {field: value, pattern: $ITEMS}
              - has: {field: subscript, kind: identifier, pattern: $KEY}
    - inside:
        kind: for_statement
        all:
          - has: {field: left, any: [{pattern: $KEY}, {has: {pattern: $KEY, stopBy: end}}]}
          - has:
              field: right
              any:
                - pattern: $ITEMS
                - pattern: '$ITEMS.items()'
                - pattern: 'enumerate($ITEMS)'
                - pattern: '$ITEMS.keys()'
                  not: {inside: {kind: module, regex: '(?m)^(import|from) email\b', stopBy: end}}
        stopBy: {any: [{kind: for_statement}, {kind: while_statement}, {kind: function_definition}]}
    - not:
        any:
          - precedes:
              any: [{kind: break_statement}, {kind: return_statement}, {kind: raise_statement}]
              stopBy: end
          - inside:
              all:
                - not:
                    any:
                      - kind: for_statement
                      - kind: while_statement
                      - kind: function_definition
                - precedes:
                    any: [{kind: break_statement}, {kind: return_statement}, {kind: raise_statement}]
                    stopBy: end
              stopBy:
                any: [{kind: for_statement}, {kind: while_statement}, {kind: function_definition}]
metadata:
  category: logic
  invalid:
    - |
      for x in xs:
          if x.old:
              xs.remove(x)
    - |
      def f(self):
          for k, v in self.d.items():
              if not v:
                  del self.d[k]
          return 1
    - |
      for k in d.keys():
          d.pop(k)
    - |
      for i, x in enumerate(xs):
          xs.pop(i)
  valid:
    - |
      for x in list(xs):
          xs.remove(x)
    - |
      for x in xs:
          if x.old:
              xs.remove(x)
              break
    - |
      for k in keys:
          del table[k]
    - |
      def clear(self):
          for k in self.keys():
              self.discard(k)
    - |
      import email
      for name in letter.keys():
          del letter[name]
---
id: python-duplicate-dict-key
language: python
severity: warning
message: The key `$KEY` appears twice in this dict
note: >-
  An earlier entry of the same literal has this key with a different value. The later entry wins and
  the earlier value is silently lost. Correct the key, or delete the entry that is not wanted.
rule:
  kind: pair
  all:
    - inside: {kind: dictionary, not: {regex: '^(?:[^,]*,){200}'}}
    - has:
        field: key
        all:
          - any: [{kind: string}, {kind: integer}, {kind: attribute}]
          - not: {regex: '[\\{]'}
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
      d = {"a": 1, "b": 2, "a": 3}
    - |
      d = {Mode.ON: f, Mode.ON: g}
  valid:
    - |
      d = {"a": 1, "b": {"a": 2}}
    - |
      d = {"a": 1, "a": 1}
    - |
      d = {"a\n": 1, "b\n": 2}
---
id: python-repeated-condition
language: python
severity: warning
message: This condition repeats an earlier one in the chain
note: >-
  An earlier branch of the same `if` chain tests exactly this condition, so this branch can never
  run. Change the condition to the case that was meant, or merge the two branches.
rule:
  all:
    - any:
        - kind: comparison_operator
        - kind: boolean_operator
        - kind: not_operator
        - kind: call
        - kind: identifier
        - kind: attribute
    - inside: {field: condition, kind: elif_clause}
    - pattern: $COND
    - not: {any: [{regex: '\\'}, {matches: effect}, {has: {matches: effect, stopBy: end}}]}
    - inside:
        any:
          - follows: {kind: elif_clause, has: {field: condition, pattern: $COND}, stopBy: end}
          - inside: {has: {field: condition, pattern: $COND}}
utils:
  effect:
    any:
      - kind: await
      - kind: named_expression
      - kind: call
        not:
          has:
            field: function
            regex: '(?i)(^|[.:>])(equals|equalsIgnoreCase|starts_?with\??|ends_?with\??|has_?prefix|has_?suffix|contains|containsKey|includes?\??|is_?empty|isinstance|len|length|size|strcmp|strcasecmp|strncmp|lower|toLowerCase|is_some|is_none|nil\?|empty\?|is_a\?)$'
metadata:
  category: logic
  invalid:
    - |
      if a == 1:
          f()
      elif a == 1:
          g()
    - |
      if a:
          f()
      elif isinstance(b, int):
          g()
      elif c:
          h()
      elif isinstance(b, int):
          i()
  valid:
    - |
      if a == 1:
          f()
      elif a == 2:
          g()
    - |
      if read():
          f()
      elif read():
          g()
---
id: python-sleep-not-awaited
language: python
severity: error
message: This asyncio call is never awaited
note: >-
  Calling `asyncio.sleep`, `asyncio.wait` or `asyncio.wait_for` only creates a coroutine. Without
  `await` it never runs, so the code continues at once and a polling loop spins. Put `await` in
  front of the call.
rule:
  kind: call
  all:
    - inside: {kind: expression_statement}
    - has:
        field: function
        regex: '^(asyncio\.(sleep|wait|wait_for|to_thread)|(anyio|trio)\.sleep)$'
metadata:
  category: concurrency
  invalid:
    - |
      async def f():
          asyncio.sleep(1)
    - |
      async def f():
          asyncio.wait_for(job(), 5)
  valid:
    - |
      async def f():
          await asyncio.sleep(1)
    - |
      task = asyncio.sleep(1)
    - |
      time.sleep(1)
---
id: python-request-data-injection
language: python
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  kind: call
  all:
    - any:
        - has: {field: function, regex: '\.(execute|executescript|raw)$|^os\.(system|popen)$'}
        - all:
            - has: {field: function, regex: '^subprocess\.'}
            - has: {field: arguments, regex: 'shell\s*=\s*True'}
    - has:
        field: arguments
        has:
          nthChild: 1
          all:
            - any: [{matches: splice}, {kind: call, has: {field: function, regex: '(^|\.)text$'}}]
            - has:
                any:
                  - matches: request
                  - kind: identifier
                    all:
                      - not: {inside: {field: name, kind: keyword_argument}}
                      - pattern: $VAR
                      - inside:
                          kind: function_definition
                          has:
                            field: body
                            has:
                              kind: expression_statement
                              all:
                                - has:
                                    kind: assignment
                                    all:
                                      - has: {field: left, pattern: $VAR}
                                      - has: {field: right, matches: request}
                                - not:
                                    precedes:
                                      any:
                                        - kind: if_statement
                                          has: {field: condition, has: {pattern: $VAR, stopBy: end}}
                                        - kind: assert_statement
                                        - has:
                                            kind: assignment
                                            has: {field: left, pattern: $VAR}
                                            stopBy: end
                                        - kind: expression_statement
                                          all:
                                            - not: {regex: 'execute|raw|system|popen|subprocess'}
                                            - has: {pattern: $VAR, stopBy: end}
                                      stopBy: end
                          stopBy: {any: [{kind: function_definition}, {kind: lambda}]}
                stopBy:
                  not:
                    any:
                      - matches: splice
                      - kind: interpolation
                      - kind: tuple
                      - kind: parenthesized_expression
                      - kind: argument_list
                        inside: {has: {field: function, regex: '(\.format|\btext)$'}}
utils:
  request:
    all:
      - any: [{kind: subscript}, {kind: call}]
      - regex: '^(self\.|flask\.)?request\.(args|form|values|GET|POST|json|query_params|cookies)(\[|\.get\()'
      - not: {regex: 'type\s*='}
  splice:
    any:
      - kind: string
      - kind: binary_operator
      - kind: concatenated_string
      - kind: call
        has: {field: function, regex: '\.format$'}
metadata:
  category: security
  invalid:
    - |
      cur.execute("select * from t where a = '%s'" % request.args["a"])
    - |
      def v():
          host = request.form.get("host")
          os.system(f"ping {host}")
    - |
      subprocess.run("ls {}".format(request.GET["d"]), shell=True)
  valid:
    - |
      cur.execute("select * from t where a = %s", (request.args["a"],))
    - |
      cur.execute(f"select * from t limit {int(request.args['n'])}")
    - |
      def v():
          col = request.args["c"]
          if col not in COLUMNS:
              abort(400)
          cur.execute(f"select {col} from t")
