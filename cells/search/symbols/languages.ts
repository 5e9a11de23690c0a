/**
 * What counts as a definition in each language, as tree-sitter queries. A pattern captures the defined name, and the
 * capture is called by its kind. Where two patterns capture one name, the earlier decides. Where a method is
 * written outside its type, `@scope` captures the type's name, and `@extent` what belongs to it.
 */

export const SYMBOL_KINDS = [
  'function',
  'method',
  'class',
  'interface',
  'struct',
  'enum',
  'type',
  'module',
  'macro',
  'constant',
  'variable',
  'field',
] as const;

const ECMASCRIPT = `
(function_declaration name: (_) @function)
(generator_function_declaration name: (_) @function)
(function_expression name: (_) @function)
(class_declaration name: (_) @class)
(class name: (_) @class)
(method_definition name: [(property_identifier) (private_property_identifier)] @method)
(variable_declarator name: (identifier) @function value: [(arrow_function) (function_expression) (generator_function)])
(pair key: (property_identifier) @method value: [(arrow_function) (function_expression)])
(assignment_expression
  left: (member_expression property: (property_identifier) @function)
  right: [(arrow_function) (function_expression)])
(program (lexical_declaration "const" (variable_declarator name: (identifier) @constant)))
(export_statement (lexical_declaration "const" (variable_declarator name: (identifier) @constant)))
(program (_ (variable_declarator name: (identifier) @variable)))
(export_statement (_ (variable_declarator name: (identifier) @variable)))`;

const JAVASCRIPT = `${ECMASCRIPT}
(field_definition property: [(property_identifier) (private_property_identifier)] @field)`;

const TYPESCRIPT = `${ECMASCRIPT}
(function_signature name: (_) @function)
(abstract_class_declaration name: (_) @class)
(interface_declaration name: (_) @interface)
(type_alias_declaration name: (_) @type)
(enum_declaration name: (_) @enum)
(enum_body name: (property_identifier) @constant)
(enum_assignment name: (property_identifier) @constant)
(internal_module name: (identifier) @module)
(module name: (identifier) @module)
(method_signature name: (property_identifier) @method)
(abstract_method_signature name: (property_identifier) @method)
(public_field_definition name: [(property_identifier) (private_property_identifier)] @field)
(interface_body (property_signature name: (property_identifier) @field))
(ambient_declaration (_ (variable_declarator name: (identifier) @variable)))`;

const PYTHON = `
(class_definition name: (_) @class)
(class_definition body: (block (function_definition name: (_) @method)))
(class_definition body: (block (decorated_definition (function_definition name: (_) @method))))
(function_definition name: (_) @function)
(type_alias_statement . (type [(identifier) @type (generic_type (identifier) @type)]))
(class_definition body: (block (expression_statement (assignment left: (identifier) @field))))
(module (expression_statement (assignment left: [(identifier) @variable (pattern_list (identifier) @variable)])))`;

const GO = `
(function_declaration name: (_) @function)
(method_declaration name: (_) @method)
(method_declaration receiver: (_ (_ type: [
  (type_identifier) @scope
  (generic_type type: (_) @scope)
  (pointer_type [(type_identifier) @scope (generic_type type: (_) @scope)])
]))) @extent
(method_elem name: (_) @method)
(type_spec name: (_) @struct type: (struct_type))
(type_spec name: (_) @interface type: (interface_type))
(type_spec name: (_) @type)
(type_alias name: (_) @type)
(field_declaration (field_identifier) @field)
(source_file (const_declaration (const_spec (identifier) @constant)))
(source_file (var_declaration [(var_spec (identifier) @variable) (var_spec_list (var_spec (identifier) @variable))]))`;

const RUST = `
(impl_item body: (_ (function_item name: (_) @method)))
(impl_item type: [(type_identifier) @scope (generic_type type: (type_identifier) @scope)]) @extent
(trait_item body: (_ [(function_item name: (_) @method) (function_signature_item name: (_) @method)]))
(function_item name: (_) @function)
(function_signature_item name: (_) @function)
(struct_item name: (_) @struct)
(union_item name: (_) @struct)
(enum_item name: (_) @enum)
(enum_variant name: (_) @constant)
(trait_item name: (_) @interface)
(type_item name: (_) @type)
(associated_type name: (_) @type)
(mod_item name: (_) @module)
(macro_definition name: (_) @macro)
(const_item name: (_) @constant)
(static_item name: (_) @variable)
(field_declaration name: (_) @field)`;

const JAVA = `
(class_declaration name: (_) @class)
(record_declaration name: (_) @class)
(interface_declaration name: (_) @interface)
(annotation_type_declaration name: (_) @interface)
(enum_declaration name: (_) @enum)
(enum_constant name: (_) @constant)
(method_declaration name: (_) @method)
(constructor_declaration name: (_) @method)
(annotation_type_element_declaration name: (_) @method)
(constant_declaration (variable_declarator name: (_) @constant))
(field_declaration (variable_declarator name: (_) @field))`;

/** A declarator's name, also behind `*`, `**`, `[]` or `*[]`. */
const declared = (name: string): string => `[
  ${name}
  (array_declarator declarator: ${name})
  (pointer_declarator declarator: [${name} (pointer_declarator declarator: ${name}) (array_declarator declarator: ${name})])
]`;

const GLOBAL = `(declaration declarator: [
  ${declared('(identifier) @variable')}
  (init_declarator declarator: ${declared('(identifier) @variable')})
])`;

/** Prototypes count, since a library's header is often all of it that a repository has. */
const C_FAMILY = `
(function_declarator declarator: [(identifier) (operator_name)] @function)
(function_declarator declarator: (field_identifier) @method)
(function_declarator declarator: (qualified_identifier name: [
  (identifier) @method
  (qualified_identifier name: [(identifier) @method (qualified_identifier name: (identifier) @method)])
]))
(function_declarator declarator: [
  (qualified_identifier scope: (namespace_identifier) @scope name: (identifier))
  (qualified_identifier name: (qualified_identifier scope: (namespace_identifier) @scope name: (identifier)))
] @extent)
(class_specifier name: (type_identifier) @class body: (_))
(struct_specifier name: (type_identifier) @struct body: (_))
(union_specifier name: (type_identifier) @struct body: (_))
(enum_specifier name: (type_identifier) @enum body: (_))
(enumerator name: (_) @constant)
(type_definition declarator: ${declared('(type_identifier) @type')})
(type_definition declarator: (function_declarator declarator: (_ (pointer_declarator (type_identifier) @type))))
(alias_declaration name: (_) @type)
(concept_definition name: (_) @interface)
(namespace_definition name: (namespace_identifier) @module)
(nested_namespace_specifier (namespace_identifier) @module)
(preproc_def name: (_) @macro)
(preproc_function_def name: (_) @macro)
(field_declaration declarator: ${declared('(field_identifier) @field')})
(translation_unit ${GLOBAL})
(translation_unit (preproc_ifdef ${GLOBAL}))
(declaration_list ${GLOBAL})`;

const C_SHARP = `
(class_declaration name: (_) @class)
(record_declaration name: (_) @class)
(interface_declaration name: (_) @interface)
(struct_declaration name: (_) @struct)
(enum_declaration name: (_) @enum)
(enum_member_declaration name: (_) @constant)
(delegate_declaration name: (_) @type)
(namespace_declaration name: (_) @module)
(file_scoped_namespace_declaration name: (_) @module)
(method_declaration name: (_) @method)
(constructor_declaration name: (_) @method)
(local_function_statement name: (_) @function)
(property_declaration name: (_) @field)
(event_declaration name: (_) @field)
(field_declaration (variable_declaration (variable_declarator name: (_) @field)))
(event_field_declaration (variable_declaration (variable_declarator name: (_) @field)))`;

const RUBY = `
(class name: [(constant) @class (scope_resolution name: (_) @class)])
(module name: [(constant) @module (scope_resolution name: (_) @module)])
(method name: (_) @method)
(singleton_method name: (_) @method)
(alias name: (identifier) @method)
(assignment left: (constant) @constant)`;

const PHP = `
(function_definition name: (_) @function)
(method_declaration name: (_) @method)
(class_declaration name: (_) @class)
(trait_declaration name: (_) @class)
(interface_declaration name: (_) @interface)
(enum_declaration name: (_) @enum)
(enum_case name: (_) @constant)
(namespace_definition name: (_) @module)
(const_element . (name) @constant)
(property_element (variable_name (name) @field))
(property_promotion_parameter name: (variable_name (name) @field))`;

const SHELL = `
(function_definition name: (_) @function)
(program (variable_assignment name: (variable_name) @variable))
(program (declaration_command (variable_assignment name: (variable_name) @variable)))`;

export const RUNTIME_FILE = 'tree-sitter.wasm';

export interface Grammar {
  file: string;
  query: string;
}

const grammar = (name: string, query: string): Grammar => ({ file: `tree-sitter-${name}.wasm`, query });

/** The grammar of C++ extends that of C. A `.h` file may be either, so one grammar serves both. */
const C_AND_CPP = grammar('cpp', C_FAMILY);

/** By Linguist's names for the languages. */
export const GRAMMARS: ReadonlyMap<string, Grammar> = new Map([
  ['C', C_AND_CPP],
  ['C#', grammar('c-sharp', C_SHARP)],
  ['C++', C_AND_CPP],
  ['Go', grammar('go', GO)],
  ['Java', grammar('java', JAVA)],
  ['JavaScript', grammar('javascript', JAVASCRIPT)],
  ['PHP', grammar('php', PHP)],
  ['Python', grammar('python', PYTHON)],
  ['Ruby', grammar('ruby', RUBY)],
  ['Rust', grammar('rust', RUST)],
  ['Shell', grammar('bash', SHELL)],
  ['TSX', grammar('tsx', TYPESCRIPT)],
  ['TypeScript', grammar('typescript', TYPESCRIPT)],
]);
