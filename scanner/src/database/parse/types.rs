//! The names of types.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Node;

/// A type's usual name, without modifiers. A name that the project defines is left as written.
pub(crate) fn data_type(node: &SyntaxNode) -> String {
    let zoned = node.find(K::WITH_TIMEZONE).is_some();
    let name = match node.kind() {
        K::ARRAY_TYPE => return node.first_child().map_or(String::new(), |element| data_type(&element)) + "[]",
        K::VARCHAR_TYPE => "varchar".to_owned(),
        K::CHARACTER_TYPE => "bpchar".to_owned(),
        K::DOUBLE_TYPE => "float8".to_owned(),
        K::TIMESTAMP_TYPE => if zoned { "timestamptz" } else { "timestamp" }.to_owned(),
        K::TIME_TYPE => if zoned { "timetz" } else { "time" }.to_owned(),
        K::INTERVAL_TYPE => "interval".to_owned(),
        K::BIT_TYPE => "bit".to_owned(),
        K::BIT_VARYING_TYPE => "bit varying".to_owned(),
        _ => node.path().to_string(),
    };
    match name.as_str() {
        "int" | "int4" | "serial" | "serial4" => "integer",
        "int8" | "bigserial" | "serial8" => "bigint",
        "int2" | "smallserial" | "serial2" => "smallint",
        "bool" => "boolean",
        "varchar" => "character varying",
        "bpchar" => "character",
        "float" | "float8" => "double precision",
        "float4" => "real",
        "decimal" => "numeric",
        "timestamptz" => "timestamp with time zone",
        "timestamp" => "timestamp without time zone",
        "timetz" => "time with time zone",
        "time" => "time without time zone",
        other => other.strip_prefix("extensions.").unwrap_or(other),
    }
    .to_owned()
}
