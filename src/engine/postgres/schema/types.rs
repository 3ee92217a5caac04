//! What a type is, beneath its domains and arrays.

use foldhash::HashMap;
use tokio_postgres::types::{Kind, Oid, Type};

use crate::catalog::TypeKind;

/// The types that are not built in.
#[derive(Default)]
pub(super) struct Types(pub HashMap<Oid, DataType>);

pub(super) struct DataType {
    pub namespace: Oid,
    pub name: String,
    pub shape: Shape,
}

pub(super) enum Shape {
    Domain(Oid),
    Array(Oid),
    /// With the relation that holds its fields.
    Composite(Oid),
    /// Sorted.
    Enum(Vec<(f32, String)>),
    Text,
    Other,
}

impl Types {
    fn shape(&self, oid: Oid) -> Option<&Shape> {
        self.0.get(&oid).map(|data_type| &data_type.shape)
    }

    /// Beneath domains and arrays.
    pub fn innermost(&self, mut oid: Oid) -> Oid {
        while let Some(Shape::Domain(inner) | Shape::Array(inner)) = self.shape(oid) {
            oid = *inner;
        }
        oid
    }

    pub fn kind(&self, oid: Oid) -> TypeKind {
        match self.shape(oid) {
            Some(Shape::Domain(base)) => self.kind(*base),
            Some(Shape::Array(_)) => TypeKind::Array,
            Some(Shape::Enum(_)) => TypeKind::Enum,
            Some(Shape::Text) => TypeKind::Text,
            Some(Shape::Composite(_) | Shape::Other) => TypeKind::Other,
            None => Type::from_oid(oid).map_or(TypeKind::Other, |built_in| built_in_kind(&built_in)),
        }
    }

    /// The namespace of the `citext` that this is a domain over.
    pub fn citext_under(&self, oid: Oid) -> Option<Oid> {
        let Some(Shape::Domain(base)) = self.shape(oid) else { return None };
        let base = self.0.get(&self.innermost(*base)).filter(|_| self.kind(oid) == TypeKind::Text)?;
        (base.name == "citext").then_some(base.namespace)
    }

    pub fn enum_values(&self, oid: Oid) -> Vec<String> {
        match self.shape(self.innermost(oid)) {
            Some(Shape::Enum(values)) => values.iter().map(|(_, label)| label.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// The relation that holds the fields of this type, or of its elements.
    pub fn composite(&self, oid: Oid) -> Option<Oid> {
        match self.shape(self.innermost(oid)) {
            Some(Shape::Composite(relation)) => Some(*relation),
            _ => None,
        }
    }

    /// Whether a cast to it looks names up in the system catalogs, as one to `regclass` does.
    pub fn reads_catalogs(&self, oid: Oid) -> bool {
        let oid = self.innermost(oid);
        let looks_up = |built_in: Type| {
            ["reg", "aclitem"].iter().any(|start| built_in.name().trim_start_matches('_').starts_with(start))
        };
        // A built-in type that the driver does not know is the row type of a catalog.
        !self.0.contains_key(&oid) && Type::from_oid(oid).is_none_or(looks_up)
    }
}

fn built_in_kind(built_in: &Type) -> TypeKind {
    match *built_in {
        Type::INT2 | Type::INT4 | Type::INT8 => TypeKind::Integer,
        Type::NUMERIC => TypeKind::Decimal,
        Type::FLOAT4 | Type::FLOAT8 => TypeKind::Float,
        Type::BOOL => TypeKind::Boolean,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => TypeKind::Text,
        Type::UUID => TypeKind::Uuid,
        Type::DATE => TypeKind::Date,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => TypeKind::Timestamp,
        Type::TIME | Type::TIMETZ => TypeKind::Time,
        Type::BYTEA => TypeKind::Binary,
        Type::JSON | Type::JSONB => TypeKind::Json,
        _ if matches!(built_in.kind(), Kind::Array(_)) => TypeKind::Array,
        _ => TypeKind::Other,
    }
}
