"""The languages that have a grammar and a runner, and all that differs between them."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True, eq=False)
class Language:
    # Languages of one family run in the same suites.
    family: str
    # Each is a package and its function. The first that reads a file without an error is used.
    grammars: tuple[str, ...]
    # The rest name the grammar's nodes. A block's children are statements.
    blocks: frozenset[str]
    functions: frozenset[str]
    # What gives a name a value, and the field that holds the name.
    bindings: Mapping[str, str]
    imports: frozenset[str]
    # Statements that do nothing when they run.
    inert: frozenset[str]
    # By its return type, what makes a function leave at once. The first that matches is used.
    exits: tuple[tuple[str, str], ...]
    # Parts of a statement that do nothing when it runs.
    types: frozenset[str] = field(default_factory=frozenset)
    # A condition that is never met, and still binds its names.
    never: str = "(({}) && false)"
    # What may stand where a statement was.
    nothing: str = ""
    # Keeps statements out of play, where a name that is left unused would not compile.
    set_aside: str = ""
    # A function's heading may hold behaviour, such as a default value.
    has_defaults: bool = False


PYTHON = Language(
    "python",
    ("tree_sitter_python.language",),
    blocks=_names("module block"),
    functions=_names("function_definition"),
    bindings={"assignment": "left"},
    imports=_names("import_statement import_from_statement future_import_statement"),
    inert=_names("pass_statement global_statement nonlocal_statement type_alias_statement"),
    exits=(("", "return"),),
    types=_names("type type_parameter"),
    never="(({}) and False)",
    nothing="pass",
    has_defaults=True,
)
JAVASCRIPT = Language(
    "javascript",
    # A file with Flow's types is nearer to TypeScript.
    ("tree_sitter_javascript.language", "tree_sitter_typescript.language_tsx"),
    blocks=_names("program statement_block class_body switch_body"),
    functions=_names(
        """function_declaration function_expression arrow_function method_definition
        generator_function generator_function_declaration"""
    ),
    bindings={
        "variable_declarator": "name",
        "assignment_expression": "left",
        "pair": "key",
        "field_definition": "property",
        "public_field_definition": "name",
    },
    imports=_names("import_statement"),
    inert=_names(
        """empty_statement hash_bang_line interface_declaration type_alias_declaration decorator
        enum_declaration ambient_declaration function_signature method_signature export_clause
        abstract_method_signature index_signature shorthand_property_identifier"""
    ),
    exits=(("", "return undefined;"),),
    types=_names(
        """type_annotation type_parameters type_arguments accessibility_modifier override_modifier
        implements_clause type_predicate_annotation asserts_annotation readonly"""
    ),
    has_defaults=True,
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    grammars=("tree_sitter_typescript.language_typescript", "tree_sitter_typescript.language_tsx"),
    # A runner may check types, and would refuse code that it can see is never reached.
    exits=(("", "if (true as boolean) return undefined as never;"),),
    never="(({}) && (false as boolean))",
)
GO = Language(
    "go",
    ("tree_sitter_go.language",),
    blocks=_names("source_file block statement_list"),
    functions=_names("function_declaration method_declaration func_literal"),
    bindings={"short_var_declaration": "left", "var_spec": "name", "const_spec": "name"},
    imports=_names("import_spec"),
    inert=_names("package_clause import_declaration type_declaration empty_statement"),
    exits=(("", "if true { return ZEROS };"),),
    set_aside="if false {{\n{}\n}}",
)
RUST = Language(
    "rust",
    ("tree_sitter_rust.language",),
    blocks=_names("source_file block declaration_list match_block"),
    functions=_names("function_item"),
    bindings={"let_declaration": "pattern"},
    imports=_names("use_declaration"),
    inert=_names(
        """attribute_item inner_attribute_item struct_item enum_item union_item type_item
        extern_crate_declaration function_signature_item associated_type empty_statement"""
    ),
    exits=(
        (r"$", "if true { return; }"),
        (r"(\w+::)*Result(<\(\)[,>]|$)", "if true { return Ok(()); }"),
        (
            r"(bool|[iuf](\d+|size)|String|(Vec|Option)<.*)$",
            "if true { return Default::default(); }",
        ),
        ("", "if true { panic!() }"),
    ),
)
JAVA = Language(
    "java",
    ("tree_sitter_java.language",),
    blocks=_names(
        """program block class_body constructor_body interface_body enum_body_declarations
        switch_block"""
    ),
    functions=_names("method_declaration"),
    bindings={"variable_declarator": "name"},
    imports=_names("import_declaration"),
    inert=_names("package_declaration module_declaration annotation_type_declaration"),
    exits=(
        (r"void$", "if (true) return;"),
        (r"boolean$", "if (true) return false;"),
        (r"(byte|short|char|int|long|float|double)$", "if (true) return 0;"),
        ("", "if (true) return null;"),
    ),
    types=_names("marker_annotation final"),
)

_BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), TYPESCRIPT),
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}
# Code with no grammar here, and the family of the suites that run it, if we know one.
_WITHOUT_A_GRAMMAR = {
    **dict.fromkeys((".kt", ".scala", ".groovy"), "java"),
    **dict.fromkeys((".vue", ".svelte", ".coffee"), "javascript"),
    **dict.fromkeys(
        _names(
            """.c .h .cc .cpp .hpp .cs .fs .rb .php .swift .m .sh .bash .pl .pm .lua .ex .erl .hs
            .ml .clj .dart .zig .r .jl .nim .tcl"""
        ),
        "",
    ),
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


def family_of(path: str) -> str | None:
    """None for a file that is no code. Empty for code that no known runner tests."""
    language = language_of(path)
    return language.family if language else _WITHOUT_A_GRAMMAR.get(posixpath.splitext(path)[1])
