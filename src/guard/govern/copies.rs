//! Repeats inside a fence the caller's conditions that cannot fail, so that indexes still serve. The originals stay
//! where they are, so a copy only has to be implied by the query.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::indexes::leads_an_index;
use super::safe::Judge;
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{
    Bound, Child, ChildMut, ColumnRef, Comparison, Definitions, Expr, JoinKind, Literal, Operator, Relation, Select,
    SourceId, Stored,
};

/// More would not narrow an index scan, and equalities between many tables would multiply them.
const MOST_COPIES: usize = 8;
const MOST_TERMS_FOLLOWED: usize = 64;
/// Of one SELECT. Each join keeps the set of its tables, so the work grows with their square.
const MOST_TABLES: usize = 64;
/// In all copies together: equalities can carry one long IN list to many tables.
const MOST_NODES_COPIED: usize = 100_000;
const BYTES_PER_NODE: usize = 16;

struct Copier<'a> {
    judge: Judge<'a>,
    copies: HashMap<SourceId, Vec<Expr>>,
    nodes_copied: usize,
}

/// A term of WHERE or ON, and the sources whose rows are of no use unless it holds.
struct Term<'a> {
    expr: &'a Expr,
    restricts: Rc<HashSet<SourceId>>,
}

pub fn repeat_inside_fences(bound: &mut Bound, grant: &Grant) {
    if !bound.has_fence() {
        return;
    }
    let definitions = Definitions::of(bound);
    let mut copier = Copier {
        judge: Judge { bound, catalog: grant.catalog(), definitions: &definitions },
        copies: HashMap::default(),
        nodes_copied: 0,
    };
    bound.query.for_each_select(&mut |select| copier.select(select));
    for (id, copies) in copier.copies {
        if let Some(shelter) = &mut bound.sources[id.0].shelter {
            shelter.copies = copies;
        }
    }
}

impl<'a> Copier<'a> {
    fn select(&mut self, select: &'a Select) {
        let own: HashSet<SourceId> = select.source_ids().collect();
        if own.len() > MOST_TABLES {
            return;
        }
        let own = Rc::new(own);
        let mut terms: Vec<Term> = select
            .condition
            .iter()
            .flat_map(Expr::conjuncts)
            .map(|expr| Term { expr, restricts: own.clone() })
            .collect();
        select.from.iter().for_each(|relation| join_terms(relation, &mut terms));
        terms.retain(|term| self.judge.cannot_fail(term.expr));
        let equalities: Vec<_> =
            terms.iter().filter_map(|term| Some((self.equality(term.expr)?, term))).take(MOST_TERMS_FOLLOWED).collect();
        for term in &terms {
            let Some(column) = self.subject(term.expr, &own) else { continue };
            if !term.restricts.contains(&column.source) || !rejects_null(term.expr, column) {
                continue;
            }
            self.copy(term.expr, column, column);
            // `u.id = 5 AND o.user_id = u.id` restricts `o` too.
            for (pair, equality) in &equalities {
                let other = if pair[0] == column {
                    pair[1]
                } else if pair[1] == column {
                    pair[0]
                } else {
                    continue;
                };
                if equality.restricts.contains(&other.source)
                    && own.contains(&other.source)
                    && self.reads_alike(term.expr, [column, other])
                {
                    self.copy(term.expr, column, other);
                }
            }
        }
    }

    /// Two integer or UUID columns that are equal. Text that is equal under one collation need not be under another.
    fn equality(&self, term: &Expr) -> Option<[ColumnRef; 2]> {
        use crate::catalog::TypeKind::{Integer, Uuid};
        let Expr::Binary(left, operator, right) = term else { return None };
        let pair = [left.as_column()?, right.as_column()?];
        let kind = |column| {
            self.judge
                .bound
                .table_column(column)
                .map(|(table, position)| self.judge.catalog.table(table).columns[position].kind)
        };
        let is_exact = matches!(pair.map(kind), [Some(Integer), Some(Integer)] | [Some(Uuid), Some(Uuid)]);
        (is_exact
            && operator.comparison() == Some(Comparison::Equal)
            && pair.iter().all(|&column| self.is_plain(column)))
        .then_some(pair)
    }

    /// PostgreSQL reads a string as a value of the column's type, which it need not fit in a narrower one.
    fn reads_alike(&self, term: &Expr, columns: [ColumnRef; 2]) -> bool {
        let [left, right] = columns.map(|column| self.judge.stored(column).map(|column| &column.type_name));
        left == right || !term.any(&mut |expr| matches!(expr, Expr::Literal(Literal::Text(_))))
    }

    /// The one column of this SELECT's own that the term reads.
    fn subject(&self, term: &Expr, own: &HashSet<SourceId>) -> Option<ColumnRef> {
        let mut subject = None;
        let is_mixed = term.any(&mut |expr| match expr {
            Expr::Column(column) if own.contains(&column.source) => {
                !self.is_plain(*column) || *subject.get_or_insert(*column) != *column
            }
            Expr::Column(_) => false,
            _ => matches!(expr, Expr::Subquery(..) | Expr::InQuery { .. }),
        });
        subject.filter(|_| !is_mixed)
    }

    fn is_plain(&self, column: ColumnRef) -> bool {
        matches!(self.judge.bound.column(column).stored, Stored::Table { mask: None, position: _ })
    }

    fn copy(&mut self, term: &Expr, from: ColumnRef, to: ColumnRef) {
        let is_fenced = self.judge.bound.source(to.source).is_fenced();
        // A copy that reads an outer query's column runs the shelter for each of its rows, which pays only with an index.
        let is_correlated = term.any(&mut |expr| matches!(expr, Expr::Column(column) if *column != from));
        if !is_fenced || (is_correlated && (self.judge.catalog.dialect == Dialect::MariaDb || !self.leads_an_index(to)))
        {
            return;
        }
        let copies = self.copies.entry(to.source).or_default();
        if copies.len() < MOST_COPIES && self.nodes_copied < MOST_NODES_COPIED {
            Child::Expr(term).walk(&mut |node| {
                let text = if let Child::Expr(Expr::Literal(Literal::Text(text))) = node { text.len() } else { 0 };
                self.nodes_copied += 1 + text / BYTES_PER_NODE;
            });
            let mut copy = term.clone();
            substitute(&mut copy, from, to);
            let is_read_early = self.judge.catalog.dialect.is_mysql_family() && !is_correlated;
            copies.push(if is_read_early { as_range(copy, to) } else { copy });
        }
    }

    fn leads_an_index(&self, column: ColumnRef) -> bool {
        let stored = self.judge.bound.table_column(column);
        stored.is_some_and(|(table, position)| leads_an_index(self.judge.catalog.table(table), position))
    }
}

fn join_terms<'a>(relation: &'a Relation, terms: &mut Vec<Term<'a>>) {
    match relation {
        Relation::Source(_) => {}
        Relation::Group(inner, _) => join_terms(inner, terms),
        Relation::Join(join) => {
            join_terms(&join.left, terms);
            join_terms(&join.right, terms);
            // An outer join keeps the rows of its preserved side whatever ON says.
            let restricted = match join.kind {
                JoinKind::Inner | JoinKind::Cross | JoinKind::Straight => relation,
                JoinKind::Left => &join.right,
                JoinKind::Right => &join.left,
                JoinKind::Full => return,
            };
            let restricts = Rc::new(restricted.sources().into_iter().map(|source| source.id).collect::<HashSet<_>>());
            terms.extend(
                join.on.iter().flat_map(Expr::conjuncts).map(|expr| Term { expr, restricts: restricts.clone() }),
            );
        }
    }
}

/// Whether the term is never true where `subject` is NULL. Otherwise a copy would let in the rows of NULLs that an
/// outer join makes for the rows that the copy took away.
fn rejects_null(term: &Expr, subject: ColumnRef) -> bool {
    let is_subject = |operand: &Expr| operand.as_column() == Some(subject);
    match term.bare() {
        Expr::Binary(left, operator, right) => {
            operator.comparison().is_some_and(|kind| kind != Comparison::NullSafe)
                && (is_subject(left) || is_subject(right))
        }
        Expr::Between { operand, .. } => is_subject(operand),
        Expr::InList { operand, list, .. } => is_subject(operand) && !list.is_empty(),
        Expr::Or(terms) | Expr::And(terms) => terms.iter().all(|term| rejects_null(term, subject)),
        other => other.as_null_test().is_some_and(|(operand, is_null)| is_subject(operand) && !is_null),
    }
}

/// MySQL looks up a unique key while it plans, so its plan, and with that its errors, would tell a filtered row from a
/// missing one. A branch that is never true leaves it a range to read later.
pub fn as_range(term: Expr, subject: ColumnRef) -> Expr {
    let never = Expr::binary(Expr::Column(subject), Operator::symbol("<"), Expr::NULL);
    Expr::Or(vec![Expr::Nested(Box::new(term)), never])
}

fn substitute(expr: &mut Expr, from: ColumnRef, to: ColumnRef) {
    match expr {
        Expr::Column(column) if *column == from => *column = to,
        _ => expr.children_mut(&mut |child| {
            if let ChildMut::Expr(inner) = child {
                substitute(inner, from, to)
            }
        }),
    }
}
