//! Lowers sqlparser's FROM clauses.

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor, TableIndexDirective, TableSampleKind};

use super::grammar::{Grammar, Kept};
use super::lower::refuse_present;
use super::lower_expr::{lower_literal, lower_path, unsupported};
use crate::guard::fault::Fault;
use crate::guard::tree::{
    Alias, At, IndexHint, Join, JoinKind, Name, Relation, Sample, Shared, SourceKind, TableOptions, TypeName,
};

type Definitions = Vec<(Name, TypeName)>;

impl Grammar {
    pub fn lower_from(&self, from: &[ast::TableWithJoins]) -> Result<Vec<Relation>, Fault> {
        let relations: Vec<_> = from.iter().map(|joined| self.lower_joined(joined)).collect::<Result<_, _>>()?;
        let is_dual = self.dialect.is_mysql_family()
            && matches!(relations.as_slice(), [Relation::Source(source)]
                if matches!(&source.kind, SourceKind::Named(path, _)
                    if matches!(path.as_slice(), [Name { text, quote: None, at: _ }] if text.eq_ignore_ascii_case("dual"))));
        Ok(if is_dual { Vec::new() } else { relations })
    }

    fn lower_joined(&self, joined: &ast::TableWithJoins) -> Result<Relation, Fault> {
        let ast::TableWithJoins { relation, joins } = joined;
        joins.iter().try_fold(self.lower_factor(relation)?, |left, join| self.lower_join(left, join))
    }

    fn lower_join(&self, left: Relation, join: &ast::Join) -> Result<Relation, Fault> {
        let ast::Join { relation, global: false, join_operator } = join else { return Err(unsupported("GLOBAL JOIN")) };
        let (kind, constraint) = match join_operator {
            JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) => (JoinKind::Inner, constraint),
            JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) => (JoinKind::Left, constraint),
            JoinOperator::Right(constraint) | JoinOperator::RightOuter(constraint) => (JoinKind::Right, constraint),
            JoinOperator::FullOuter(constraint) => (JoinKind::Full, constraint),
            JoinOperator::CrossJoin(constraint) => (JoinKind::Cross, constraint),
            JoinOperator::StraightJoin(constraint) => (JoinKind::Straight, constraint),
            _ => return Err(unsupported("this kind of join")),
        };
        let using = |columns: &[ast::ObjectName], alias: Option<&ast::Ident>| {
            let single = |column| match <[Name; 1]>::try_from(lower_path(column)?) {
                Ok([name]) => Ok(name),
                Err(path) => Err(Fault::syntax("USING takes plain column names", path[0].at.0)),
            };
            Ok::<_, Fault>(Shared::Using(columns.iter().map(single).collect::<Result<_, _>>()?, alias.map(Name::from)))
        };
        let (on, shared) = match constraint {
            JoinConstraint::None => (None, None),
            JoinConstraint::On(condition) => (Some(self.lower_expr(condition)?), None),
            JoinConstraint::Natural => (None, Some(Shared::Natural)),
            JoinConstraint::Using(columns) => (None, Some(using(columns, None)?)),
            JoinConstraint::UsingAlias(columns, alias) => (None, Some(using(columns, Some(alias))?)),
        };
        Ok(Relation::Join(Box::new(Join {
            left,
            kind,
            right: self.lower_factor(relation)?,
            on,
            shared,
            needs_key: false,
        })))
    }

    fn lower_factor(&self, factor: &TableFactor) -> Result<Relation, Fault> {
        match factor {
            #[rustfmt::skip]
            TableFactor::Table {
                name, alias, partitions, sample, index_directives, inheritance, args, with_hints, version,
                with_ordinality, json_path,
            } => {
                let path = lower_path(name)?;
                let at = path[0].at;
                let foreign = args.is_some() || *with_ordinality || !with_hints.is_empty() || json_path.is_some();
                refuse_present([(foreign, "what follows this table's name"), (version.is_some(), "AS OF")], at)?;
                let options = TableOptions {
                    only: matches!(inheritance, Some(ast::TableInheritance::Only { parenthesized: _ })),
                    partitions: partitions.iter().map(Name::from).collect(),
                    index_hints: index_directives.iter().map(lower_hint).collect(),
                    sample: sample.as_ref().map(|sample| self.lower_sample(sample, at)).transpose()?,
                    arguments: Vec::new(),
                };
                Ok(Relation::source(at, SourceKind::Named(path, options), self.lower_plain_alias(alias.as_ref())?))
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                let (query, alias) = (self.lower_query(subquery)?, self.lower_plain_alias(alias.as_ref())?);
                let at = query.as_select().map_or_default(|select| select.at);
                Ok(Relation::source(at, SourceKind::Derived { query, lateral: *lateral }, alias))
            }
            TableFactor::TableFunction { expr: ast::Expr::Value(ticket), alias } => {
                let Some(Kept::TableCalls(mut calls, ordinality)) = self.redeem(ticket.span) else {
                    return Err(unsupported("this use of TABLE"));
                };
                let (alias, definitions) = alias.as_ref().map(|alias| self.lower_alias(alias)).transpose()?.unzip();
                calls[0].definitions.extend(definitions.into_iter().flatten());
                // An empty name was made up for `AS (column type, …)`.
                let alias = alias.filter(|alias| !alias.name.text.is_empty());
                Ok(Relation::source(calls[0].call.at(), SourceKind::Functions { calls, ordinality }, alias))
            }
            TableFactor::NestedJoin { table_with_joins, alias } => Ok(Relation::Group(
                Box::new(self.lower_joined(table_with_joins)?),
                self.lower_plain_alias(alias.as_ref())?,
            )),
            _ => Err(unsupported("this kind of table")),
        }
    }

    /// Columns that come with types are definitions, and not aliases.
    pub fn lower_alias(&self, alias: &ast::TableAlias) -> Result<(Alias, Definitions), Fault> {
        let ast::TableAlias { name, columns: listed, at: None, explicit: _ } = alias else {
            return Err(unsupported("AT"));
        };
        let (mut columns, mut definitions) = (Vec::new(), Vec::new());
        for ast::TableAliasColumnDef { name, data_type } in listed {
            match data_type {
                Some(data_type) => definitions.push((name.into(), self.lower_type(data_type)?)),
                None => columns.push(name.into()),
            }
        }
        Ok((Alias { name: name.into(), columns }, definitions))
    }

    fn lower_plain_alias(&self, alias: Option<&ast::TableAlias>) -> Result<Option<Alias>, Fault> {
        let Some((alias, definitions)) = alias.map(|alias| self.lower_alias(alias)).transpose()? else {
            return Ok(None);
        };
        match definitions.first() {
            Some((name, _)) => Err(Fault::syntax("only a function's columns take types", name.at.0)),
            None => Ok(Some(alias)),
        }
    }

    fn lower_sample(&self, sample: &TableSampleKind, at: At) -> Result<Box<Sample>, Fault> {
        let (TableSampleKind::AfterTableAlias(sample) | TableSampleKind::BeforeTableAlias(sample)) = sample;
        let ast::TableSample {
            modifier: ast::TableSampleModifier::TableSample,
            name: Some(method @ (ast::TableSampleMethod::System | ast::TableSampleMethod::Bernoulli)),
            quantity: Some(ast::TableSampleQuantity { parenthesized: true, value, unit: None }),
            seed,
            bucket: None,
            offset: None,
        } = &**sample
        else {
            return Err(
                Fault::unsupported("this TABLESAMPLE", at.0).hint("Use SYSTEM (percent) or BERNOULLI (percent).")
            );
        };
        Ok(Box::new(Sample {
            method: if *method == ast::TableSampleMethod::System { "SYSTEM" } else { "BERNOULLI" },
            percent: self.lower_expr(value)?,
            seed: seed.as_ref().map(|ast::TableSampleSeed { value, modifier: _ }| lower_literal(value)).transpose()?,
        }))
    }
}

fn lower_hint(directive: &TableIndexDirective) -> IndexHint {
    let (words, purpose, indexes) = match directive {
        TableIndexDirective::NotIndexed => ("NOT INDEXED", "", [].as_slice()),
        TableIndexDirective::IndexedBy(index) => ("INDEXED BY", "", std::slice::from_ref(index)),
        TableIndexDirective::MySql(ast::TableIndexHints { hint_type, for_clause, index_names, index_type: _ }) => {
            let words = match hint_type {
                ast::TableIndexHintType::Use => "USE INDEX",
                ast::TableIndexHintType::Ignore => "IGNORE INDEX",
                ast::TableIndexHintType::Force => "FORCE INDEX",
            };
            let purpose = match for_clause {
                None => "",
                Some(ast::TableIndexHintForClause::Join) => "FOR JOIN",
                Some(ast::TableIndexHintForClause::OrderBy) => "FOR ORDER BY",
                Some(ast::TableIndexHintForClause::GroupBy) => "FOR GROUP BY",
            };
            (words, purpose, index_names.as_slice())
        }
    };
    IndexHint { words, purpose, indexes: indexes.iter().map(|index| index.value.clone()).collect() }
}
