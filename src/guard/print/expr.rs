//! Expressions, in the caller's order and with the caller's parentheses. Spaces keep `- -1` from becoming a comment.

use std::fmt::NumBuffer;

use super::Printer;
use crate::dialect::Dialect;
use crate::guard::tree::{
    Call, Case, Cast, CastStyle, Expr, FrameBound, Literal, Name, Operator, Part, Spelling, SubqueryKind, TypeName,
    Window,
};

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) {
        let not = |negated: &bool| if *negated { " NOT" } else { "" };
        match expr {
            Expr::Name(_) | Expr::Star(..) | Expr::AllFields(_) | Expr::Parameter(_) => self.is_unbound = true,
            // Directly in HAVING, MySQL and MariaDB look for an outer query's column in that query's select list, and
            // fail (errors 1054 and 1247) on some spellings of it there.
            Expr::Column(column)
                if self.grouped.as_ref().is_some_and(|own| own.binary_search(&column.source).is_err()) =>
            {
                self.push("(SELECT ");
                self.column(*column);
                self.push(")");
            }
            Expr::Column(column) => self.column(*column),
            Expr::WholeRow(source) => self.whole_row(*source),
            Expr::Alias(output) => self.output(*output),
            Expr::Position(position) => self.push((position + 1).format_into(&mut NumBuffer::new())),
            Expr::Literal(_) | Expr::Binary(..) if self.keys.as_mut().is_some_and(|keys| keys.replaces(expr)) => {
                self.push("?");
            }
            Expr::Literal(literal) => self.literal(literal),
            Expr::Nested(inner) => self.parenthesized(|printer| printer.expr(inner)),
            Expr::Row(items, explicit) => {
                self.push(if *explicit { "ROW" } else { "" });
                self.exprs_in_parentheses(items);
            }
            Expr::Array(items) => {
                self.push("ARRAY[");
                self.list(items, Self::expr);
                self.push("]");
            }
            Expr::And(terms) => self.separated(" AND ", terms, Self::expr),
            Expr::Or(terms) => self.separated(" OR ", terms, Self::expr),
            Expr::Prefix(operator, operand) => {
                self.operator(operator);
                self.push(" ");
                self.expr(operand);
            }
            Expr::Binary(left, operator, right) => {
                self.expr(left);
                self.push(" ");
                self.operator(operator);
                self.push(" ");
                self.expr(right);
            }
            Expr::Postfix(operand, words) => self.postfix(operand, words),
            Expr::Between { operand, negated, symmetric, low, high } => {
                self.expr(operand);
                self.sql.extend([not(negated), if *symmetric { " BETWEEN SYMMETRIC " } else { " BETWEEN " }]);
                self.separated(" AND ", [low, high], |printer, bound| printer.expr(bound));
            }
            Expr::InList { operand, negated, list } => {
                self.expr(operand);
                self.sql.extend([not(negated), " IN "]);
                self.exprs_in_parentheses(list);
            }
            Expr::InQuery { operand, negated, query } => {
                self.expr(operand);
                self.sql.extend([not(negated), " IN "]);
                self.parenthesized(|printer| printer.query(query));
            }
            Expr::Quantified(word, array) => {
                self.push(word);
                self.parenthesized(|printer| printer.expr(array));
            }
            Expr::Subquery(kind, query) => {
                self.push(match kind {
                    // With no parentheses of its own, the engine could take what follows for more of the query.
                    SubqueryKind::Argument => {
                        self.push("SELECT * FROM ");
                        self.parenthesized(|printer| printer.query(query));
                        return self.push(" AS _rows LIMIT ALL");
                    }
                    SubqueryKind::Scalar => "",
                    SubqueryKind::Exists => "EXISTS ",
                    SubqueryKind::Array => "ARRAY",
                    SubqueryKind::Any => "ANY ",
                    SubqueryKind::All => "ALL ",
                });
                self.parenthesized(|printer| printer.query(query));
            }
            Expr::Case(case) => self.case(case),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Collate(operand, collation) => {
                self.expr(operand);
                self.push(" COLLATE ");
                self.path(collation);
            }
            Expr::Interval(amount, unit) => {
                self.clause("INTERVAL ", [&**amount]);
                self.sql.extend([" ", unit]);
            }
            Expr::Element(array, index) => {
                self.subscripted(array);
                self.expr(index);
                self.push("]");
            }
            Expr::Slice(array, low, high) => {
                self.subscripted(array);
                self.separated(" : ", [low, high], |printer, bound| printer.clause("", bound.as_deref()));
                self.push("]");
            }
            Expr::Field(record, name) => {
                // Of a text, `.ts_stat` would run it as SQL. The cast changes no record, and lets nothing else by.
                self.push("(CAST(");
                self.expr(record);
                self.push(" AS pg_catalog.record)).");
                self.identifier(&name.text);
            }
            Expr::Call(call) => self.call(call),
            Expr::Grouping(words, terms) => {
                self.push(words);
                self.exprs_in_parentheses(terms);
            }
        }
    }

    pub(super) fn exprs_in_parentheses(&mut self, exprs: &[Expr]) {
        self.parenthesized(|printer| printer.list(exprs, Self::expr));
    }

    /// A name that became a call needs parentheses that the caller did not write.
    fn subscripted(&mut self, array: &Expr) {
        if let Expr::Call(_) = array {
            self.parenthesized(|printer| printer.expr(array))
        } else {
            self.expr(array)
        }
        self.push("[");
    }

    pub(super) fn literal(&mut self, literal: &Literal) {
        match literal {
            Literal::Null => self.push("NULL"),
            Literal::Boolean(truth) => self.push(self.boolean(*truth)),
            Literal::Number(digits) => self.push(digits),
            Literal::Text(text) => self.dialect.push_string(&mut self.sql, text),
            Literal::Hex(digits) => self.sql.extend(["X'", digits, "'"]),
            Literal::Bits(digits) => self.sql.extend(["B'", digits, "'"]),
            Literal::Introduced(word, inner) => {
                self.sql.extend([*word, if *word == "N" { "" } else { " " }]);
                self.literal(inner);
            }
        }
    }

    /// To SQLite, TRUE is first the name of a column, which may be a hidden one. Nor may it read as a position.
    fn boolean(&self, truth: bool) -> &'static str {
        match (self.dialect, truth) {
            (Dialect::Sqlite, true) => "(1 = 1)",
            (Dialect::Sqlite, false) => "(1 = 0)",
            (_, true) => "TRUE",
            (_, false) => "FALSE",
        }
    }

    fn postfix(&mut self, operand: &Expr, words: &[&str]) {
        // See `boolean`: after IS, too, SQLite would take a column of that name.
        if let (Dialect::Sqlite, [is, truth @ ("TRUE" | "FALSE")]) = (self.dialect, words) {
            self.push(if *truth == "TRUE" { "CASE WHEN " } else { "CASE WHEN NOT " });
            self.parenthesized(|printer| printer.expr(operand));
            return self.push(if *is == "IS" { " THEN 1 ELSE 0 END" } else { " THEN 0 ELSE 1 END" });
        }
        self.expr(operand);
        self.sql.extend(words.iter().flat_map(|word| [" ", word]));
    }

    fn operator(&mut self, operator: &Operator) {
        if let Operator::Qualified(schema, symbol) = operator {
            self.push("OPERATOR(");
            self.identifier(&schema.text);
            self.sql.extend([".", symbol, ")"]);
        } else {
            self.push(operator.text());
        }
    }

    pub(super) fn path(&mut self, path: &[Name]) {
        self.separated(".", path, |printer, name| printer.identifier(&name.text));
    }

    fn case(&mut self, case: &Case) {
        self.push("CASE");
        self.clause(" ", &case.operand);
        for (condition, result) in &case.branches {
            self.clause(" WHEN ", [condition]);
            self.clause(" THEN ", [result]);
        }
        self.clause(" ELSE ", &case.otherwise);
        self.push(" END");
    }

    fn cast(&mut self, cast: &Cast) {
        let Cast { operand, target, style } = cast;
        match style {
            CastStyle::Standard => {
                self.clause("CAST(", [operand]);
                self.push(" AS ");
                self.type_name(target);
                self.push(")");
            }
            CastStyle::Postfix => {
                self.expr(operand);
                self.push("::");
                self.type_name(target);
            }
            CastStyle::Literal if target.words == ["INTERVAL"] => {
                self.type_head(target);
                self.clause(" ", [operand]);
                self.type_suffix(target);
            }
            CastStyle::Literal => {
                self.type_name(target);
                self.clause(" ", [operand]);
            }
        }
    }

    pub(super) fn type_name(&mut self, name: &TypeName) {
        self.type_head(name);
        self.type_suffix(name);
    }

    fn type_head(&mut self, name: &TypeName) {
        self.separated(" ", &name.words, |printer, word| printer.push(word));
        self.path(&name.path);
        if !name.modifiers.is_empty() {
            self.parenthesized(|printer| printer.parts(&name.modifiers));
        }
    }

    fn type_suffix(&mut self, name: &TypeName) {
        self.push(if name.suffix.is_empty() { "" } else { " " });
        self.parts(&name.suffix);
        self.push(if name.array { "[]" } else { "" });
    }

    pub(super) fn call(&mut self, call: &Call) {
        let Call { path, spelling, parts, within_group, filter, modifiers, over, aggregate, merges_columns } = call;
        if *merges_columns && self.dialect == Dialect::Sqlite {
            return self.merged_column(call);
        }
        let grouped = self.grouped.take_if(|_| *aggregate);
        match spelling {
            Spelling::Unbound => self.is_unbound = true,
            Spelling::Builtin => self.separated(".", path, |printer, name| printer.push(&name.text)),
            Spelling::Quoted => self.path(path),
        }
        parts.iter().for_each(|parts| self.parenthesized(|printer| printer.parts(parts)));
        if !within_group.is_empty() {
            self.order_by(" WITHIN GROUP (ORDER BY ", within_group);
            self.push(")");
        }
        if let Some(condition) = filter {
            self.clause(" FILTER (WHERE ", [condition]);
            self.push(")");
        }
        self.sql.extend(modifiers.iter().flat_map(|words| [" ", words]));
        if let Some(window) = over {
            self.push(" OVER ");
            self.window(window);
        }
        self.grouped = self.grouped.take().or(grouped);
    }

    fn parts(&mut self, parts: &[Part]) {
        for (index, part) in parts.iter().enumerate() {
            self.push(if index == 0 || matches!(part, Part::Words(",")) { "" } else { " " });
            match part {
                Part::Expr(expr) => self.expr(expr),
                Part::Words(words) => self.push(words),
                Part::Label(name) | Part::Defines(name) => self.identifier(&name.text),
                Part::Type(name) => self.type_name(name),
                Part::OrderBy(terms) => self.order_by("ORDER BY ", terms),
            }
        }
    }

    pub(super) fn window(&mut self, window: &Window) {
        let Window { base, bare, partition_by, order_by, frame } = window;
        self.push(if *bare { "" } else { "(" });
        base.iter().for_each(|name| self.identifier(&name.text));
        self.clause(" PARTITION BY ", partition_by);
        self.order_by(" ORDER BY ", order_by);
        if let Some(frame) = frame {
            self.sql.extend([" ", frame.units, if frame.end.is_some() { " BETWEEN" } else { "" }]);
            self.separated(
                " AND",
                [&frame.start].into_iter().chain(&frame.end),
                |printer, FrameBound { distance, words }| {
                    printer.clause(" ", distance);
                    printer.sql.extend([" ", words]);
                },
            );
            self.sql.extend(frame.exclusion.iter().flat_map(|words| [" ", words]));
        }
        self.push(if *bare { "" } else { ")" });
    }
}
