//! Functions, operators and types: each is built in and pure, or the policy's `functions` names it.

use super::missing::{did_you_mean, written};
use super::{Author, Binder};
use crate::catalog::Routine;
use crate::dialect::Dialect;
use crate::guard::dialect::{self, Builtin, Class};
use crate::guard::fault::Fault;
use crate::guard::parse::is_grammar_function;
use crate::guard::tree::{Call, Expr, Literal, Name, Operator, Part, Spelling, Stored, TypeName};
use crate::refusal::{Code, Reason};
use crate::suggest::closest;

const BUILTIN_SCHEMA: &str = "pg_catalog";
const SCALAR: Builtin = Builtin { class: Class::Scalar, columns: &[], implicit_columns: &[] };

fn name_of(text: &str, like: &Name) -> Name {
    Name { text: text.to_owned(), quote: None, at: like.at }
}

impl Binder<'_> {
    /// Checks the name, and spells it so that the engine finds the same function. Returns it where it is built in.
    pub(super) fn allow_call(&self, call: &mut Call) -> Result<Option<Builtin>, Fault> {
        // The guard's own.
        if call.spelling != Spelling::Unbound {
            return Ok(None);
        }
        let Some((schema, name)) = self.split_path(&call.path) else { return Err(self.function_refused(&call.path)) };
        let (name, first) = (self.dialect.fold(name), call.path[0].clone());
        let is_added = self.is_added(schema, &name);
        // We cannot respell a view's call, which may be of a user's function with a built-in's name.
        let may_be_users = self.author == Author::Schema && schema.is_none() && self.has_users_namesake(&name);
        let builtin = self.builtin(schema, &name, call).filter(|_| !may_be_users || call.parts.is_none());
        let (path, spelling, class) = if let Some(builtin) = builtin {
            let schema = (self.needs_schema(&name, call) && (schema.is_some() || !is_added)).then_some(BUILTIN_SCHEMA);
            (schema.into_iter().chain([name.as_str()]).collect(), Spelling::Builtin, builtin.class)
        } else {
            let routines = || self.catalog.routines_named(&name).filter(|routine| self.is_reached(routine, schema));
            // A schema does not tell an extension's function from a user's overload beside it.
            let is_alone = |own: &Routine| routines().all(|other| other.from_extension || other.schema != own.schema);
            let pure = routines().find(|routine| {
                !may_be_users
                    && routine.from_extension
                    && dialect::is_pure_extension_function(&name)
                    && is_alone(routine)
            });
            if !is_added && pure.is_none() {
                return Err(self.function_refused(&call.path));
            }
            let schema = schema.or(pure.filter(|_| !is_added).map(|routine| routine.schema.as_str()));
            let class = if routines().any(|routine| routine.aggregate) { Class::Aggregate } else { Class::Scalar };
            (schema.into_iter().chain([name.as_str()]).collect::<Vec<_>>(), Spelling::Quoted, class)
        };
        let is_scalar_form =
            self.dialect == Dialect::Sqlite && matches!(name.as_str(), "min" | "max") && call.arguments().count() > 1;
        call.path = path.into_iter().map(|part| name_of(part, &first)).collect();
        call.spelling = spelling;
        call.aggregate =
            call.over.is_none() && (class == Class::Aggregate || !call.within_group.is_empty()) && !is_scalar_form;
        Ok(builtin)
    }

    fn builtin(&self, schema: Option<&str>, name: &str, call: &Call) -> Option<Builtin> {
        let postgres = self.dialect == Dialect::Postgres;
        if schema.is_some_and(|schema| !postgres || schema != BUILTIN_SCHEMA) {
            return None;
        }
        // A MySQL server that lacks the built-in would call the stored function.
        if self.dialect.is_mysql_family() && self.is_stored_in_place_of_builtin(name) {
            return None;
        }
        // Before PostgreSQL 13 the form in `normalize(a, NFC)` is no keyword, and would name a column.
        if postgres && name == "normalize" && self.catalog.version[0] < 13 {
            return None;
        }
        // Printed without quotes, these would be syntax that the parser has not read as such.
        let is_syntax = matches!(name, "cast" | "array" | "row" | "case" | "exists" | "values" | "not" | "binary");
        let is_cast = postgres && call.arguments().count() == 1 && dialect::is_postgres_type(name);
        let is_own = self.is_grammar(name) || is_cast || (postgres && name == "pg_typeof");
        dialect::function(self.dialect, name).or(is_own.then_some(SCALAR)).filter(|_| !is_syntax)
    }

    /// To a PostgreSQL that is older than a keyword, it is a name like any other.
    pub(super) fn is_grammar(&self, name: &str) -> bool {
        let since = match name {
            "system_user" | "json_array" | "json_arrayagg" | "json_objectagg" => 16,
            _ if name.starts_with("json") => 17,
            _ => 0,
        };
        is_grammar_function(name, self.dialect)
            && (self.dialect != Dialect::Postgres || self.catalog.version[0] >= since)
    }

    fn is_stored_in_place_of_builtin(&self, name: &str) -> bool {
        const EVERYWHERE: [Class; 2] = [Class::Aggregate, Class::Window];
        self.catalog.routines_named(name).any(|routine| self.is_reached(routine, None))
            && !dialect::function(self.dialect, name).is_some_and(|builtin| EVERYWHERE.contains(&builtin.class))
    }

    /// Whether a function that belongs to no extension could be found in place of this built-in.
    fn needs_schema(&self, name: &str, call: &Call) -> bool {
        let is_keyword = |part: &Part| matches!(part, Part::Words(words) if !matches!(*words, "," | "*" | "=>" | "DISTINCT" | "VARIADIC"));
        let is_syntax = call.parts.as_ref().is_none_or(|parts| parts.iter().any(is_keyword));
        let is_quoted = call.path.iter().any(|part| part.quote.is_some());
        // With parentheses, `current_schema` is a call like any other.
        self.dialect == Dialect::Postgres
            && !is_syntax
            && (call.path.len() > 1
                || is_quoted
                || ((name == "current_schema" || !self.is_grammar(name))
                    && self.catalog.routines_named(name).any(|routine| !routine.from_extension)))
    }

    fn has_users_namesake(&self, name: &str) -> bool {
        self.dialect == Dialect::Postgres
            && self
                .catalog
                .routines_named(name)
                .any(|routine| !routine.from_extension && self.is_reached(routine, None))
    }

    fn is_reached(&self, routine: &Routine, schema: Option<&str>) -> bool {
        let is_its_schema = |schema: &str| self.catalog.same_table_name(schema, &routine.schema);
        schema.map_or_else(|| self.catalog.search_path.iter().any(|schema| is_its_schema(schema)), is_its_schema)
    }

    /// A pattern without a schema stands for what the engine finds without one.
    fn is_added(&self, schema: Option<&str>, name: &str) -> bool {
        let is_searched =
            |schema: &str| schema == BUILTIN_SCHEMA || self.catalog.search_path.iter().any(|own| own == schema);
        let in_schema = |schema: &str| self.grant.adds_function(&format!("{schema}.{name}"));
        (schema.is_none_or(is_searched) && self.grant.adds_function(name))
            || schema.is_some_and(in_schema)
            || (schema.is_none() && {
                let mut found =
                    self.catalog.routines_named(name).filter(|routine| self.is_reached(routine, None)).peekable();
                found.peek().is_some() && found.all(|routine| in_schema(&routine.schema))
            })
    }

    fn function_refused(&self, path: &[Name]) -> Fault {
        let name = written(path);
        let lower = name.to_ascii_lowercase();
        let elsewhere = Dialect::ALL.into_iter().find(|&other| dialect::function(other, &lower).is_some());
        let similar = closest(&name, dialect::function_names(self.dialect));
        // The engine's other built-ins are not known here, so only what is plainly a slip counts as missing.
        let is_slip = elsewhere.is_some_and(|other| other != self.dialect)
            || similar.is_some_and(|similar| lower.len() > 4 && strsim::osa_distance(similar, &lower) == 1);
        let exists = !is_slip || self.catalog.routines_named(&lower).next().is_some();
        let advice = match (elsewhere, similar) {
            (Some(other), _) if other != self.dialect => {
                format!("That is a function of {other}, and this is {}. ", self.dialect)
            }
            (_, Some(similar)) if similar != lower => did_you_mean(similar.to_owned()) + " ",
            _ => String::new(),
        };
        let fault = not_allowed(format!("the function {name}"), &advice, &path[0]);
        fault.because(if exists { Reason::Denied(name) } else { Reason::Missing(name) })
    }

    pub(super) fn allow_operator(&self, operator: &mut Operator) -> Result<(), Fault> {
        let (schema, symbol, at) = match &*operator {
            Operator::Symbol(symbol, at) if self.dialect == Dialect::Postgres => (None, symbol, *at),
            Operator::Qualified(schema, symbol) => (Some(schema.text.as_str()), symbol, schema.at),
            // The other engines' operators are part of their grammar.
            Operator::Symbol(..) | Operator::Words(..) => return Ok(()),
        };
        let defined = || self.catalog.operators.iter().filter(|own| own.symbol == *symbol);
        let is_builtin = dialect::is_postgres_operator(symbol);
        let builtin_schema = Name { text: BUILTIN_SCHEMA.to_owned(), quote: None, at };
        if self.grant.adds_function(symbol) || (is_builtin && schema == Some(BUILTIN_SCHEMA)) {
            return Ok(());
        }
        let has_stranger = defined().any(|own| !own.from_extension);
        if has_stranger && is_builtin && schema.is_none() {
            *operator = Operator::Qualified(builtin_schema, symbol.clone());
        } else if has_stranger || !(is_builtin || defined().next().is_some()) {
            let advice = if symbol == "==" { "Compare with =. " } else { "" };
            return Err(not_allowed(format!("the operator {symbol}"), advice, &builtin_schema));
        }
        Ok(())
    }

    /// Whether `citext`'s own operator fits exactly, so that the engine looks at no other. The built-in one would
    /// compare with case.
    pub(super) fn compares_without_case(&self, left: &Expr, symbol: &str, right: &Expr) -> bool {
        let fits =
            |operand: &Expr| self.is_citext(operand) || matches!(operand.bare(), Expr::Literal(Literal::Text(_)));
        matches!(symbol, "=" | "<>" | "<" | "<=" | ">" | ">=" | "~" | "!~" | "~~" | "!~~")
            && fits(left)
            && fits(right)
            && (self.is_citext(left) || self.is_citext(right))
    }

    pub(super) fn is_citext(&self, expr: &Expr) -> bool {
        match expr.bare() {
            Expr::Column(column) => match self.column_of(*column).stored {
                Stored::Output(output) => self.citext_outputs.contains(&output),
                _ => self.table_column(*column).is_some_and(|column| column.is_citext()),
            },
            Expr::Cast(cast) => cast.target.label == "citext" && !cast.target.array,
            _ => false,
        }
    }

    /// PostgreSQL's `regclass` and its like look up objects by name, and a table's row type has all of its columns.
    pub(super) fn allow_type(&self, type_name: &mut TypeName) -> Result<(), Fault> {
        let Some(first) = type_name.path.first().cloned() else { return Ok(()) };
        let found = self
            .split_path(&type_name.path)
            .and_then(|(schema, name)| Some((self.schema_of_type(schema, name)?, name)));
        let Some((schema, name)) = found else {
            return Err(not_allowed(format!("the type {}", written(&type_name.path)), "", &first));
        };
        type_name.path = vec![name_of(&schema, &first), name_of(name, &first)];
        Ok(())
    }

    fn schema_of_type(&self, schema: Option<&str>, name: &str) -> Option<String> {
        let may_be_builtin = schema.is_none_or(|schema| schema == BUILTIN_SCHEMA);
        if may_be_builtin && dialect::is_postgres_type(name) {
            return Some(BUILTIN_SCHEMA.to_owned());
        }
        let is_in = |schema: &&str| self.shows_type(schema, name);
        let found = match schema {
            Some(schema) => Some(schema).filter(is_in),
            None => self.catalog.search_path.iter().map(String::as_str).find(is_in),
        };
        found.or((may_be_builtin && self.grant.adds_function(name)).then_some(BUILTIN_SCHEMA)).map(str::to_owned)
    }

    /// Whether the role may know the name of every field in it, at any depth.
    fn shows_type(&self, schema: &str, name: &str) -> bool {
        let (mut seen, mut pending) = (Vec::new(), vec![(schema, name)]);
        while let Some((schema, name)) = pending.pop() {
            if seen.contains(&(schema, name)) {
                continue;
            }
            seen.push((schema, name));
            if let Some(own) = self.catalog.types.iter().find(|own| own.schema == schema && own.name == name) {
                let inner = own.fields.iter().filter_map(|field| field.composite.as_deref()).chain(&own.composite);
                pending.extend(inner.map(|inner| (inner.schema.as_str(), inner.name.as_str())));
            } else if !self.grant.find(Some(schema), name).is_some_and(|granted| {
                (0..self.catalog.table(granted.id).columns.len()).all(|position| granted.shows_plainly(position))
            }) {
                return false;
            }
        }
        true
    }
}

fn not_allowed(what: String, advice: &str, place: &Name) -> Fault {
    Fault::new(Code::FunctionNotAllowed, format!("{what} is unknown or not allowed"), place.at.0)
        .hint(format!("{advice}If it exists and only reads, an operator can add it to `functions` in the policy."))
}
