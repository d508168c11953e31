//! What is kept of a syntax tree: its definitions, its imports, and which of its text is not code.
//!
//! It comes from one walk and a table of node kinds. Tree-sitter's queries would say the same, but
//! compiling one takes up to 300 ms, which is more than a whole review is allowed.

use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::imports::{self, Import};
use super::{Syntax, identifiers};

/// What a definition defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A function, method or macro.
    Function,
    /// A type, or a block of methods.
    Type,
    /// A constant, field or variable outside any function.
    Value,
}

/// One named thing in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// Its bare name.
    pub name: String,
    /// What it is.
    pub shape: Shape,
    /// All of its lines.
    pub lines: RangeInclusive<u32>,
    /// The line that holds its name.
    pub line: u32,
    /// The last line before its body.
    pub header_end: u32,
    /// The index of the definition that holds it.
    pub parent: Option<usize>,
}

/// The outline of one file.
#[derive(Debug, Default)]
pub struct Outline {
    /// Its definitions, in the order in which they start.
    pub definitions: Vec<Definition>,
    /// What it imports.
    pub imports: Vec<Import>,
    /// The bytes of its comments and of the plain parts of its strings, in order.
    prose: Vec<Range<usize>>,
    /// How deep its tree goes.
    pub depth: usize,
}

impl Outline {
    /// The outline of `syntax`.
    pub fn of(syntax: &Syntax) -> Self {
        let (language, source) = (*syntax.lang(), syntax.source());
        let mut outline = Self::default();
        let mut cursor = syntax.root().get_inner_node().walk();
        // Asking a node for its parent would search from the root.
        let mut ancestors: Vec<(Node<'_>, Option<usize>)> = Vec::new();
        loop {
            let node = cursor.node();
            let mut holder = ancestors.last().and_then(|(_, holder)| *holder);
            let is_prose = node.is_named() && is_prose(node);
            if is_prose {
                outline.prose.push(node.byte_range());
            } else if node.is_named() && node.child_count() > 0 {
                outline.imports.extend(imports::read(language, node, source));
                let wrapper = ancestors.last().map(|(wrapper, _)| *wrapper);
                if let Some(definition) = outline.definition(node, wrapper, holder, source) {
                    holder = Some(outline.definitions.len());
                    outline.definitions.push(definition);
                }
            }
            if !is_prose && cursor.goto_first_child() {
                ancestors.push((node, holder));
                outline.depth = outline.depth.max(ancestors.len());
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return outline;
                }
                ancestors.pop();
            }
        }
    }

    fn definition(
        &self,
        node: Node<'_>,
        wrapper: Option<Node<'_>>,
        parent: Option<usize>,
        source: &str,
    ) -> Option<Definition> {
        let (shape, whole) = shape(node)?;
        let is_local = parent.is_some_and(|parent| self.definitions[parent].shape != Shape::Type);
        if shape == Shape::Value && is_local {
            return None;
        }
        let (name, line) = name(node, source)?;
        let outer = wrapper.filter(|wrapper| WRAPPERS.contains(&wrapper.kind())).unwrap_or(node);
        let last = lines(node).into_inner().1;
        let before = std::iter::successors(body(whole), Node::prev_sibling);
        let header_end = match before.skip(1).find(|node| !node.is_extra()) {
            Some(before) => *lines(before).end(),
            None if shape == Shape::Type => line,
            None => last,
        };
        let lines = *lines(outer).start()..=last;
        Some(Definition {
            name: name.to_owned(),
            shape,
            lines,
            line,
            header_end: header_end.max(line),
            parent,
        })
    }

    /// The definitions that hold `line`, innermost first.
    pub fn around(&self, line: u32) -> impl Iterator<Item = &Definition> {
        let started = self.definitions.partition_point(|found| *found.lines.start() <= line);
        let latest = started.checked_sub(1).map(|index| &self.definitions[index]);
        std::iter::successors(latest, |found| self.parent(found))
            .filter(move |found| found.lines.contains(&line))
    }

    /// The innermost function that holds `line`, else the innermost definition of any shape.
    pub fn enclosing(&self, line: u32) -> Option<&Definition> {
        self.around(line).find(|found| found.shape == Shape::Function).or(self.around(line).next())
    }

    /// The definition that holds `definition`.
    pub fn parent(&self, definition: &Definition) -> Option<&Definition> {
        definition.parent.map(|index| &self.definitions[index])
    }

    /// The definitions of `name`.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(move |found| found.name == name)
    }

    /// Whether the byte at `offset` is in a comment or a string.
    pub fn is_prose(&self, offset: usize) -> bool {
        let next = self.prose.partition_point(|range| range.end <= offset);
        self.prose.get(next).is_some_and(|range| range.contains(&offset))
    }
}

/// Nodes that put decorators or type parameters before a definition.
const WRAPPERS: &[&str] = &["decorated_definition", "template_declaration"];

fn is_prose(node: Node<'_>) -> bool {
    let kind = node.kind();
    kind.ends_with("comment")
        || (kind.contains("string") && (kind.ends_with("content") || kind.ends_with("fragment")))
        || matches!(kind, "line_str_text" | "multi_line_str_text" | "heredoc_content")
}

fn lines(node: Node<'_>) -> RangeInclusive<u32> {
    let (start, end) = (node.start_position(), node.end_position());
    // Some nodes take in the line break that ends them.
    let last = end.row - usize::from(end.column == 0 && end.row > start.row);
    start.row as u32 + 1..=last as u32 + 1
}

fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

fn child<'t>(node: Node<'t>, kinds: &[&str]) -> Option<Node<'t>> {
    node.named_children(&mut node.walk()).find(|child| kinds.contains(&child.kind()))
}

fn body(node: Node<'_>) -> Option<Node<'_>> {
    field(node, &["body", "accessors"])
        .or_else(|| child(node, &["function_body", "class_body", "statements"]))
}

/// C's declarators, from the outermost to the one that is a name.
fn declarators(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let inner = |outer: &Node<'_>| {
        matches!(outer.kind(), "reference_declarator" | "parenthesized_declarator")
    };
    std::iter::successors(node.child_by_field_name("declarator"), move |outer| match inner(outer) {
        true => outer.named_child(0),
        false => outer.child_by_field_name("declarator"),
    })
}

/// What `node` defines, in any of the grammars, and the node that has its body.
fn shape(node: Node<'_>) -> Option<(Shape, Node<'_>)> {
    let is_function = |value: &Node<'_>| {
        matches!(value.kind(), "arrow_function" | "function_expression" | "generator_function")
    };
    let function = || {
        field(node, &["value", "right"]).filter(is_function).map(|value| (Shape::Function, value))
    };
    let is_prototype = || declarators(node).any(|inner| inner.kind() == "function_declarator");
    let shape = match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition" => Shape::Function,
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            Shape::Function
        }
        "method" | "singleton_method" | "method_definition" | "method_declaration"
        | "method_elem" => Shape::Function,
        "method_signature" | "abstract_method_signature" | "protocol_function_declaration" => {
            Shape::Function
        }
        "constructor_declaration" | "secondary_constructor" | "init_declaration" => Shape::Function,
        "local_function_statement" | "preproc_function_def" => Shape::Function,

        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" | "impl_item" => {
            Shape::Type
        }
        "class"
        | "module"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration" => Shape::Type,
        "interface_declaration"
        | "trait_declaration"
        | "protocol_declaration"
        | "object_declaration" => Shape::Type,
        "enum_declaration"
        | "record_declaration"
        | "struct_declaration"
        | "delegate_declaration" => Shape::Type,
        "type_spec"
        | "type_alias"
        | "type_alias_declaration"
        | "typealias_declaration"
        | "type_definition" => Shape::Type,
        "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier" => {
            body(node).map(|_| Shape::Type)?
        }

        "const_item" | "static_item" | "const_spec" | "var_spec" | "const_element"
        | "preproc_def" => Shape::Value,
        "property_declaration" => Shape::Value,
        "assignment" if matches!(field(node, &["left"])?.kind(), "identifier" | "constant") => {
            Shape::Value
        }
        "declaration" | "field_declaration" if is_prototype() => Shape::Function,
        "declaration" => Shape::Value,
        "variable_declarator" | "field_definition" | "public_field_definition" => {
            return function().or(Some((Shape::Value, node)));
        }
        "pair" | "assignment_expression" => return function(),
        _ => return None,
    };
    Some((shape, node))
}

/// The bare name that `node` defines, and the line that it is on.
fn name<'s>(node: Node<'_>, source: &'s str) -> Option<(&'s str, u32)> {
    let named = match node.kind() {
        "init_declaration" => return Some(("init", *lines(node).start())),
        "secondary_constructor" => return Some(("constructor", *lines(node).start())),
        "impl_item" => node.child_by_field_name("type"),
        _ => (declarators(node).last())
            .or_else(|| field(node, &["name", "left", "key", "property"]))
            .or_else(|| {
                child(node, &["simple_identifier", "type_identifier", "name", "property_element"])
            })
            .or_else(|| child(node, &["variable_declaration"])?.named_child(0)),
    };
    let named =
        named.filter(|named| !matches!(named.kind(), "object_pattern" | "array_pattern"))?;
    let text = source.get(named.byte_range())?.split('=').next()?;
    // `Stack<T>::push` defines `push`, and `impl Stack<T>` adds to `Stack`.
    let text = text.rsplit_once(">::").map_or(text, |(_, member)| member).split('<').next()?;
    Some((identifiers(text).last()?, *lines(named).start()))
}

#[cfg(test)]
mod tests {
    use super::super::Language;
    use super::*;

    /// Each definition as its name, with `()` after a function's and `{}` after a type's.
    fn names(language: &str, source: &str) -> String {
        let outline = Outline::of(&language.parse::<Language>().unwrap().parse(source).unwrap());
        let mark = |shape| ["()", "{}", ""][shape as usize];
        let names =
            outline.definitions.iter().map(|found| format!("{}{}", found.name, mark(found.shape)));
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn definitions_are_found_in_each_language() {
        for (language, source, expected) in [
            (
                "rust",
                "const MAX: u8 = 1; struct A<T>(T); impl<T> A<T> { fn f() { let x = 1; } }",
                "MAX A{} A{} f()",
            ),
            (
                "python",
                "MAX = 1\nclass A:\n  n = 0\n  @cached\n  def f(self):\n    x = 1\n",
                "MAX A{} n f()",
            ),
            (
                "js",
                "const MAX = 1, {b} = c; class A { f() { let x; } }; exports.g = () => 1; o = {h: function () {}}",
                "MAX A{} f() g() h()",
            ),
            (
                "ts",
                "interface I { f(): void }; type T = 1; export const g = async (a: T) => a;",
                "I{} f() T{} g()",
            ),
            ("tsx", "export function View() { return <a/>; }", "View()"),
            (
                "go",
                "package p\nconst Max = 1\ntype A struct { n int }\nfunc (a *A) F() { var x int }",
                "Max A{} F()",
            ),
            (
                "java",
                "class A { int n = 0; A() {} <T> void f(T t) { int x; } enum E {} }",
                "A{} n A() f() E{}",
            ),
            (
                "c",
                "#define MAX 1\ntypedef struct { int n; } a_t;\nint g(void);\nstatic char *f(int a) { struct b x; }",
                "MAX a_t{} g() f()",
            ),
            (
                "cpp",
                "class A { void f(); };\ntemplate <class T> T &B<T>::g() { int x; }",
                "A{} f() g()",
            ),
            (
                "cs",
                "namespace N; class A { int n; public int P { get; } void F() { var x = 1; } }",
                "A{} n P F()",
            ),
            (
                "ruby",
                "module M\n MAX = 1\n class A\n  def self.f\n   x = 1\n  end\n  def ok?; end\n end\nend",
                "M{} MAX A{} f() ok()",
            ),
            (
                "php",
                "<?php class A { const MAX = 1; private $n = 0; function f() { $x = 1; } }",
                "A{} MAX n f()",
            ),
            (
                "kotlin",
                "val max: Int = 1\nclass A {\n fun f(a: Int): B {\n val x = 1\n }\n}\nfun C.g() = 1",
                "max A{} f() g()",
            ),
            (
                "swift",
                "let max = 1\nstruct A {\n init() {}\n func f(a: Int) -> B {\n let x = 1\n }\n}",
                "max A{} init() f()",
            ),
        ] {
            assert_eq!(names(language, source), expected, "{language}");
        }
    }

    #[test]
    fn a_function_has_its_decorators_and_its_header_ends_before_its_body() {
        let source = "@route\ndef f(\n  a,\n):\n  # f\n  return f'f {f}'\n\nf()\n";
        let outline = Outline::of(&Language::Python.parse(source).unwrap());
        let function = outline.enclosing(6).unwrap();
        assert_eq!((function.lines.clone(), function.line, function.header_end), (1..=6, 2, 4));
        assert_eq!(outline.enclosing(8), None);
        let prose = |text: &str| outline.is_prose(source.find(text).unwrap());
        assert_eq!(
            [prose("# f"), prose("f {"), prose("f}"), prose("f()")],
            [true, true, false, false]
        );
    }
}
