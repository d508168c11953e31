id: php-position-loosely-compared
language: php
severity: error
message: A match at position zero is treated as no match
note: >-
  This function returns `0` for a match at the start and `false` for none, and a loose comparison
  cannot tell them apart. It also never returns `true` or `-1`. Compare with `=== false` or `!==
  false`.
rule:
  kind: binary_expression
  all:
    - any:
        - has:
            field: left
            kind: function_call_expression
            has: {field: function, regex: '^\\?((mb_)?str(r?i?)pos|array_search)$'}
        - has:
            field: right
            kind: function_call_expression
            has: {field: function, regex: '^\\?((mb_)?str(r?i?)pos|array_search)$'}
    - any:
        - all:
            - has: {field: operator, regex: '^(==|!=)$'}
            - any:
                - has: {field: left, regex: '^(?i:false|true)$'}
                - has: {field: right, regex: '^(?i:false|true)$'}
        - all:
            - has: {field: operator, regex: '^(===|!==)$'}
            - any:
                - has: {field: left, regex: '^(?i:true)$'}
                - has: {field: right, regex: '^(?i:true)$'}
        - all:
            - has: {field: operator, regex: '^(==|!=|===|!==|>)$'}
            - any: [{has: {field: left, regex: '^(-1)$'}}, {has: {field: right, regex: '^(-1)$'}}]
            - not: {has: {field: operator, regex: '^(>)$'}}
metadata:
  category: logic
  invalid:
    - |
      <?php
      if (strpos($s, "a") == false) f();
    - |
      <?php
      if (false != array_search($x, $xs)) f();
    - |
      <?php
      if (stripos($s, "a") !== -1) f();
  valid:
    - |
      <?php
      if (strpos($s, "a") === false) f();
    - |
      <?php
      if (strpos($s, "a") > 0) f();
---
id: php-exception-not-thrown
language: php
severity: error
message: An exception is created but never thrown
note: >-
  This statement builds an exception and drops it. Execution carries on as though the check had
  passed. Put `throw` in front of it.
rule:
  kind: object_creation_expression
  all:
    - inside: {kind: expression_statement}
    - has:
        all:
          - any: [{kind: name}, {kind: qualified_name}]
          - regex: 'Exception$|^\\?(Type|Value)?Error$'
metadata:
  category: error-handling
  invalid:
    - |
      <?php
      if (!$id) { new InvalidArgumentException("no id"); }
    - |
      <?php
      new \Exception("bad");
  valid:
    - |
      <?php
      throw new RuntimeException("bad");
    - |
      <?php
      $e = new RuntimeException("bad");
---
id: php-discarded-result
language: php
severity: warning
message: The result of this call is thrown away
note: >-
  This function returns a new string or array and leaves its argument as it was. As a statement of
  its own it does nothing, so the old value stays in use. Assign the result.
rule:
  all:
    - kind: function_call_expression
      has:
        field: function
        regex: '^\\?(trim|ltrim|rtrim|strtolower|strtoupper|ucfirst|substr|str_replace|preg_replace|htmlspecialchars|strip_tags|addslashes|sprintf|array_merge|array_unique|array_values|array_reverse|array_slice|array_diff)$'
    - inside: {kind: expression_statement}
    - not: {regex: _replace, has: {field: arguments, has: {any: [{nthChild: 4}, {nthChild: 5}]}}}
metadata:
  category: logic
  invalid:
    - |
      <?php
      trim($s);
    - |
      <?php
      array_merge($a, $b);
    - |
      <?php
      str_replace("a", "b", $s);
  valid:
    - |
      <?php
      $s = trim($s);
    - |
      <?php
      sort($xs);
    - |
      <?php
      str_replace("a", "b", $s, $count);
---
id: php-duplicate-array-key
language: php
severity: warning
message: The key `$KEY` appears twice in this array
note: >-
  An earlier entry of the same literal has this key with a different value. The later entry wins and
  the earlier value is silently lost. Correct the key, or delete the entry that is not wanted.
rule:
  kind: array_element_initializer
  all:
    - inside: {not: {regex: '^(?:[^,]*,){200}'}}
    - has:
        all:
          - any:
              - kind: string
              - kind: encapsed_string
              - kind: integer
              - kind: class_constant_access_expression
          - not: {regex: '[\\$]'}
          - precedes: {regex: '^(=>)$'}
          - pattern: $KEY
    - has: {all: [{follows: {regex: '^(=>)$'}}, {pattern: $VALUE}]}
    - follows:
        kind: array_element_initializer
        all:
          - has: {pattern: $KEY, precedes: {regex: '^(=>)$'}}
          - not: {has: {pattern: $VALUE, follows: {regex: '^(=>)$'}}}
        stopBy: end
metadata:
  category: logic
  invalid:
    - |
      <?php
      $a = ['a' => 1, 'b' => 2, 'a' => 3];
    - |
      <?php
      $a = array(self::ON => "x", self::ON => "y");
  valid:
    - |
      <?php
      $a = ['a' => 1, 'b' => ['a' => 2]];
    - |
      <?php
      $a = ['a', 'a'];
    - |
      <?php
      $a = ['b' => 'a', 'a' => 'b'];
---
id: php-assignment-as-condition
language: php
severity: error
message: A constant is assigned where a comparison was meant
note: >-
  A single `=` stores the literal in the variable, and the condition then tests that literal. The
  same branch is always taken and the old value is lost. Use `===`.
rule:
  kind: assignment_expression
  all:
    - has:
        field: right
        any:
          - kind: string
          - kind: integer
          - kind: boolean
          - kind: 'null'
          - kind: encapsed_string
            not: {regex: '\$'}
    - inside:
        kind: parenthesized_expression
        inside: {field: condition, any: [{kind: if_statement}, {kind: else_if_clause}]}
metadata:
  category: logic
  invalid:
    - |
      <?php
      if ($role = "admin") f();
    - |
      <?php
      if ($a) { f(); } elseif ($this->n = 0) { g(); }
  valid:
    - |
      <?php
      if ($row = next_row()) f();
    - |
      <?php
      if ($role == "admin") f();
---
id: php-request-data-injection
language: php
severity: error
message: Request data is spliced into a query or shell command
note: >-
  Text from the HTTP request is spliced straight into a SQL statement or shell command. Whoever
  sends the request can change what is run. Pass the value as a bound parameter, or as its own
  element of an argument list with no shell.
rule:
  kind: subscript_expression
  regex: '^\$_(GET|POST|REQUEST|COOKIE)\['
  inside:
    any:
      - kind: shell_command_expression
      - kind: argument
        any:
          - inside:
              inside:
                kind: function_call_expression
                has:
                  field: function
                  regex: '^\\?(mysql_query|mysqli_query|pg_query|system|exec|shell_exec|passthru|popen)$'
          - nthChild: 1
            regex: '(?i)\b(select|insert|update|delete)\b.*\b(from|into|set)\b'
            inside:
              inside:
                all:
                  - any: [{kind: member_call_expression}, {kind: scoped_call_expression}]
                  - has:
                      field: name
                      regex: '^(query|exec|prepare|select|statement|get_results|get_row|get_var)$'
    stopBy:
      not:
        any:
          - kind: encapsed_string
          - kind: parenthesized_expression
          - kind: binary_expression
            has: {field: operator, regex: '^(\.)$'}
metadata:
  category: security
  invalid:
    - |
      <?php
      $db->query("select a from t where id = " . $_GET["id"]);
    - |
      <?php
      mysqli_query($c, "delete from t where id = {$_POST['id']}");
    - |
      <?php
      system($_GET["cmd"]);
  valid:
    - |
      <?php
      $db->query("select a from t where id = " . (int) $_GET["id"]);
    - |
      <?php
      system("ls " . escapeshellarg($_GET["d"]));
    - |
      <?php
      $st->execute([$_GET["id"]]);
