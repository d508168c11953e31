//! What a pass is given besides the diff.

use serde_json::json;

use crate::support::*;

/// The first message of a pass over `repo`, up to the diff.
fn context(repo: &Repo) -> String {
    let model = Model::finding(&[]);
    bugjury(repo).model(&model).review(&["--passes", "1"]).places();
    model.calls(Role::Find)[0].opening.split("# The diff").next().unwrap().to_owned()
}

/// `definition` gains a parameter where it has `«»`, and `caller` is left as it was.
fn signature_brings_caller(paths: [&str; 2], definition: &str, caller: &str) {
    let (start, rest) = definition.split_once('«').unwrap();
    let (added, end) = rest.split_once('»').unwrap();
    let comment = if paths[1].ends_with(".py") || paths[1].ends_with(".rb") { "#" } else { "//" };
    let prefix = if paths[1].ends_with(".php") { "<?php\n" } else { "" };
    let remark =
        (format!("docs/{}", paths[1]), format!("{prefix}{comment} only talk of quote here\n"));
    let before =
        [(paths[0], &*format!("{start}{end}")), (paths[1], caller), (&remark.0, &remark.1)];
    let context = context(&Repo::changing(&before, &[(paths[0], &format!("{start}{added}{end}"))]));

    let heading = format!("## {} (uses `quote`, whose declaration changed)", paths[1]);
    let call = caller.lines().find(|line| line.contains("(41")).unwrap();
    assert!(context.contains(&heading) && context.contains(call), "{context}");
    assert!(!context.contains("only talk"), "{context}");
}

macro_rules! a_changed_signature_brings_an_untouched_caller {
    ($($name:ident: $paths:expr, $definition:expr, $caller:expr;)*) => {$(
        #[test]
        fn $name() {
            signature_brings_caller($paths, $definition, $caller);
        }
    )*};
}

a_changed_signature_brings_an_untouched_caller! {
    in_rust: ["src/price.rs", "src/web/cart.rs"],
        "pub fn quote(net: u32«, tax: u32») -> u32 {\n    net\n}\n",
        "use crate::price;\n\nfn total() -> u32 {\n    price::quote(41)\n}\n";
    in_python: ["shop/price.py", "shop/web/cart.py"],
        "def quote(\n    net,\n«    tax,\n»):\n    return net\n",
        "from ..price import quote\n\ndef total():\n    return quote(41)\n";
    in_javascript: ["price.js", "web/cart.js"],
        "exports.quote = (net«, tax») => {\n  return net;\n};\n",
        "const price = require('../price');\n\nfunction total() {\n  return price.quote(41);\n}\n";
    in_typescript: ["price.ts", "web/cart.ts"],
        "export function quote(net: number«, tax: number»): number {\n  return net;\n}\n",
        "import { quote } from '../price';\n\nexport const total = () =>\n  quote(41);\n";
    in_tsx: ["price.tsx", "web/Cart.tsx"],
        "export const quote = (net: number«, tax: number») => <b>{net}</b>;\n",
        "import { quote } from '../price';\n\nexport function Cart() {\n  return <p>{quote(41)}</p>;\n}\n";
    in_go: ["price/price.go", "web/cart.go"],
        "package price\n\nfunc (t *Table) quote(net int«, tax int») int {\n\treturn net\n}\n",
        "package web\n\nfunc total(t *price.Table) int {\n\treturn t.quote(41)\n}\n";
    in_java: ["shop/Price.java", "shop/web/Cart.java"],
        "class Price {\n  static int quote(int net«, int tax») {\n    return net;\n  }\n}\n",
        "class Cart {\n  int total() {\n    return Price.quote(41);\n  }\n}\n";
    in_c: ["price.c", "web/cart.c"],
        "int quote(int net«, int tax»)\n{\n    return net;\n}\n",
        "#include \"price.h\"\n\nint total(void)\n{\n    return quote(41);\n}\n";
    in_cpp: ["price.cpp", "web/cart.cc"],
        "int Price::quote(int net«, int tax») const {\n  return net;\n}\n",
        "int Cart::total(const Price &price) {\n  return price.quote(41);\n}\n";
    in_csharp: ["Price.cs", "Web/Cart.cs"],
        "class Price\n{\n    public int quote(int net«, int tax») => net;\n}\n",
        "class Cart\n{\n    int Total(Price price)\n    {\n        return price.quote(41);\n    }\n}\n";
    in_ruby: ["lib/price.rb", "app/cart.rb"],
        "class Price\n  def self.quote(net«, tax»)\n    net\n  end\nend\n",
        "class Cart\n  def total\n    Price.quote(41)\n  end\nend\n";
    in_php: ["Price.php", "Web/Cart.php"],
        "<?php\nclass Price {\n    public function quote($net«, $tax») {\n        return $net;\n    }\n}\n",
        "<?php\nfunction total(Price $price) {\n    return $price->quote(41);\n}\n";
    in_kotlin: ["Price.kt", "web/Cart.kt"],
        "fun quote(net: Int«, tax: Int»): Int {\n    return net\n}\n",
        "fun total(): Int {\n    return quote(41)\n}\n";
    in_swift: ["Price.swift", "Web/Cart.swift"],
        "func quote(_ net: Int«, tax: Int») -> Int {\n    return net\n}\n",
        "func total() -> Int {\n    return quote(41)\n}\n";
}

#[test]
fn a_language_that_we_do_not_parse_falls_back_to_text() {
    let before = [
        ("price.lua", "function quote(net)\n  return net\nend\n"),
        ("cart.lua", "total = quote(41)\n"),
    ];
    let repo =
        Repo::changing(&before, &[("price.lua", "function quote(net, tax)\n  return net\nend\n")]);
    assert!(context(&repo).contains("1\ttotal = quote(41)"));
}

#[test]
fn a_removal_brings_those_who_still_use_it() {
    let user = (
        "shop.py",
        "from pager import last\n\n\n\n\n\n\n\n\ndef newest():\n    return last(orders)\n",
    );
    let repo = Repo::changing(
        &[("pager.py", PAGER), user],
        &[("pager.py", PAGER.split("\n\n").next().unwrap())],
    );
    let context = context(&repo);
    for seen in ["which left pager.py", "1\tfrom pager import last", "11\t    return last(orders)"]
    {
        assert!(context.contains(seen), "{context}");
    }
}

#[test]
fn a_common_method_brings_only_the_uses_whose_receiver_fits_its_class() {
    let class = "class CookieSession(dict):\n    modified = False\n";
    let function = |body: &str| format!("def f():\n    {body}\n\n\n");
    let many = function("os.environ.get('A')").repeat(6) + &function("session.get('_flashes')");
    let repo = Repo::with(&[
        ("app/sessions.py", &format!("{class}\n    def get(self, key):\n        pass\n")),
        ("web/flash.py", &many),
        ("web/typed.py", &function("s = CookieSession()\n    s.get('typed')")),
        ("web/heir.py", "class Null(CookieSession):\n    def f(self):\n        self.get('heir')\n"),
    ]);
    let stranger = "import sessions\nclass A:\n    def f(self):\n        self.get(kwargs.get(1))\n";
    (0..15).for_each(|n| _ = repo.write(&format!("app/near_{n}.py"), stranger));
    repo.commit("More");
    repo.write("app/sessions.py", class);

    let context = context(&repo);

    assert!(
        ["_flashes", "'typed'", "'heir'"].iter().all(|seen| context.contains(seen)),
        "{context}"
    );
    assert!(!context.contains("environ") && !context.contains("kwargs"), "{context}");
}

#[test]
fn prose_needs_no_surroundings() {
    let changes = lines("entry", 60);
    let repo = Repo::changing(
        &[("CHANGES.rst", &changes)],
        &[("CHANGES.rst", &changes.replace("= 30", "= 0"))],
    );
    assert!(!context(&repo).contains("Related code"));
}

#[test]
fn a_pass_gets_the_whole_function_and_the_definitions_that_its_new_lines_use() {
    let body: String = lines("step", 60).lines().flat_map(|line| ["    ", line, "\n"]).collect();
    let cart = format!(
        "from .money import round_cents\n\nRATE = 0.2\n\n\ndef total():\n{body}\n\ndef other():\n    return 'far away'\n"
    );
    let before = [
        ("shop/cart.py", &*cart),
        ("shop/money/__init__.py", "from .rounding import round_cents\n"),
        (
            "shop/money/rounding.py",
            "def round_cents(x):\n    return 'the real one'\n\ndef unused():\n    pass\n",
        ),
        ("legacy/rounding.py", "def round_cents(x):\n    return 'a namesake'\n"),
    ];
    let context = context(&Repo::changing(
        &before,
        &[("shop/cart.py", &cart.replace("= 30\n", "= round_cents(RATE)\n"))],
    ));

    for seen in ["6\tdef total():", "66\t    step_60 = 60", "3\tRATE = 0.2", "the real one"] {
        assert!(context.contains(seen), "{seen} in {context}");
    }
    for unseen in ["far away", "unused", "a namesake"] {
        assert!(!context.contains(unseen), "{unseen} in {context}");
    }
}

#[test]
fn context_keeps_to_its_budget_and_says_what_it_left_out() {
    let repo = Repo::with(&[]);
    let definitions = |parameters: &str| {
        (0..30).map(|n| format!("def rate_{n}({parameters}):\n    pass\n")).collect::<String>()
    };
    let calls: String = (0..30)
        .map(|n| {
            format!(
                "def use_{n}():\n{}    rate_{n}()\n",
                "    filler = 'some words to take up room'\n".repeat(15)
            )
        })
        .collect();
    (0..40).for_each(|n| _ = repo.write(&format!("user_{n}.py"), &calls));
    repo.write("rates.py", definitions("")).commit("Rates");
    repo.write("rates.py", definitions("tax"));

    let context = context(&repo);

    assert!((15_000..22_000).contains(&context.len()), "{} bytes", context.len());
    assert!(
        (0..30).filter(|n| context.contains(&format!("    rate_{n}()"))).count() >= 20,
        "{context}"
    );
    assert!(context.contains("did not fit") && context.contains("find_symbol lists: rate_0"));
}

#[test]
fn files_that_import_each_other_share_a_bundle() {
    let repo = Repo::with(&[]);
    for (path, import) in [
        ("a/one.py", "from ..d import four"),
        ("b/two.py", "from c.three import x"),
        ("c/three.py", ""),
        ("d/four.py", ""),
    ] {
        repo.write(path, format!("{import}\n{}", lines("value", 1_300)));
    }
    let model = Model::finding(&[]);
    bugjury(&repo).model(&model).review(&["--passes", "1"]);

    let calls = model.calls(Role::Find);
    let with =
        |path: &str| calls.iter().position(|call| call.opening.contains(&format!("### {path}")));
    assert_eq!(
        (calls.len(), with("a/one.py"), with("b/two.py")),
        (2, with("d/four.py"), with("c/three.py"))
    );
}

#[test]
fn symbols_and_outlines_come_from_the_syntax_tree() {
    let shop = "import pager\n\nclass Shop:\n    def newest(self):\n        # the last one\n        return pager.last(self.orders, 'last')\n";
    let repo = Repo::changing(&[("pager.py", PAGER), ("shop.py", shop)], &[("a.txt", "a\n")]);
    let model = Model::passes(|call| match call.turn {
        0 => Reply::calls([
            ("find_symbol", json!({"name": "pager.last"})),
            ("read_file", json!({"path": "shop.py", "outline": true})),
        ]),
        _ => Reply::findings(&[]),
    });
    bugjury(&repo).model(&model).review(&["--passes", "1"]);
    insta::assert_snapshot!(model.calls(Role::Find).pop().unwrap().results.join("\n"));
}
