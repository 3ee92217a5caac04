//! Lowers the expressions that sqlparser builds around our operands.

use sqlparser::ast::{self, AccessExpr, BinaryOperator, CastKind, DataType, ObjectName, ObjectNamePart, Subscript};

use super::grammar::{Grammar, Kept};
use super::lex::offset;
use crate::guard::fault::Fault;
use crate::guard::tree::{Case, Cast, CastStyle, Expr, Frame, FrameBound, Literal, Name, Order, TypeName, Window};

/// For nodes that hold no place of their own.
pub fn unsupported(what: &str) -> Fault {
    Fault::unsupported(what, 0)
}

pub fn lower_path(name: &ObjectName) -> Result<Vec<Name>, Fault> {
    let ObjectName(parts) = name;
    let lower = |part: &ObjectNamePart| match part {
        ObjectNamePart::Identifier(ident) => Ok(Name::from(ident)),
        ObjectNamePart::Function(_) => Err(unsupported("a computed name")),
    };
    parts.iter().map(lower).collect()
}

pub fn lower_literal(value: &ast::ValueWithSpan) -> Result<Literal, Fault> {
    match &value.value {
        ast::Value::Number(digits, false) => Ok(Literal::Number(digits.clone())),
        _ => Err(Fault::unsupported("anything but a number here", offset(value.span.start))),
    }
}

impl Grammar {
    pub fn lower_expr(&self, expr: &ast::Expr) -> Result<Expr, Fault> {
        match expr {
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(text), span }) if text.is_empty() => {
                match self.redeem(*span) {
                    Some(Kept::Expr(expr)) => Ok(expr),
                    _ => Err(unsupported("this use of TABLE")),
                }
            }
            ast::Expr::Value(value) => Ok(Expr::Literal(lower_literal(value)?)),
            ast::Expr::BinaryOp { left, op, right } => logical(self.lower_expr(left)?, op, self.lower_expr(right)?),
            ast::Expr::Collate { expr, collation } => Ok(Expr::Collate(self.boxed(expr)?, lower_path(collation)?)),
            ast::Expr::Cast { kind: CastKind::DoubleColon, expr, data_type, format: None } => {
                let (operand, target) = (self.lower_expr(expr)?, self.lower_type(data_type)?);
                Ok(Expr::Cast(Box::new(Cast { operand, target, style: CastStyle::Postfix })))
            }
            ast::Expr::Case { operand, conditions, else_result, case_token: _, end_token: _ } => {
                let branch = |ast::CaseWhen { condition, result }: &_| {
                    Ok((self.lower_expr(condition)?, self.lower_expr(result)?))
                };
                Ok(Expr::Case(Box::new(Case {
                    operand: self.lower_optional(operand.as_deref())?,
                    branches: conditions.iter().map(branch).collect::<Result<_, Fault>>()?,
                    otherwise: self.lower_optional(else_result.as_deref())?,
                })))
            }
            ast::Expr::Array(ast::Array { elem, named: _ }) => Ok(Expr::Array(self.lower_all(elem)?)),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                access_chain.iter().try_fold(self.lower_expr(root)?, |base, access| self.access(base, access))
            }
            // sqlparser reads the string in `RANGE '1 day' PRECEDING` so.
            ast::Expr::Interval(ast::Interval {
                value,
                leading_field: None,
                leading_precision: None,
                last_field: None,
                fractional_seconds_precision: None,
            }) => self.lower_expr(value),
            ast::Expr::OuterJoin(_) => Err(unsupported("the outer join operator (+)").hint("Use LEFT JOIN.")),
            _ => Err(unsupported("this kind of expression")),
        }
    }

    pub fn lower_all(&self, list: &[ast::Expr]) -> Result<Vec<Expr>, Fault> {
        list.iter().map(|expr| self.lower_expr(expr)).collect()
    }

    pub fn lower_optional(&self, expr: Option<&ast::Expr>) -> Result<Option<Expr>, Fault> {
        expr.map(|expr| self.lower_expr(expr)).transpose()
    }

    fn boxed(&self, expr: &ast::Expr) -> Result<Box<Expr>, Fault> {
        self.lower_expr(expr).map(Box::new)
    }

    pub fn lower_type(&self, data_type: &DataType) -> Result<TypeName, Fault> {
        if let DataType::Custom(ObjectName(parts), _) = data_type
            && let [ObjectNamePart::Identifier(ticket)] = parts.as_slice()
            && let Some(Kept::Type(name)) = self.redeem(ticket.span)
        {
            return Ok(name);
        }
        Err(unsupported("this type"))
    }

    fn access(&self, base: Expr, access: &AccessExpr) -> Result<Expr, Fault> {
        let base = Box::new(base);
        match access {
            AccessExpr::Dot(ast::Expr::Identifier(field)) => Ok(Expr::Field(base, field.into())),
            AccessExpr::Subscript(Subscript::Index { index }) => Ok(Expr::Element(base, self.boxed(index)?)),
            AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                let bound = |bound: &Option<ast::Expr>| bound.as_ref().map(|bound| self.boxed(bound)).transpose();
                Ok(Expr::Slice(base, bound(lower_bound)?, bound(upper_bound)?))
            }
            _ => Err(unsupported("this field or subscript")),
        }
    }

    pub fn lower_order(&self, term: &ast::OrderByExpr) -> Result<Order, Fault> {
        let ast::OrderByExpr { expr, options: ast::OrderByOptions { sort, nulls_first }, with_fill: None } = term
        else {
            return Err(unsupported("WITH FILL"));
        };
        let descending = match sort {
            None | Some(ast::OrderBySort::Asc) => false,
            Some(ast::OrderBySort::Desc) => true,
            Some(ast::OrderBySort::Using(operator)) => match operator.to_string().as_str() {
                "<" => false,
                ">" => true,
                _ => return Err(unsupported("ORDER BY … USING an operator other than < or >")),
            },
        };
        Ok(Order { expr: self.lower_expr(expr)?, descending, nulls_first: *nulls_first })
    }

    pub fn lower_window(&self, spec: &ast::WindowSpec) -> Result<Window, Fault> {
        let ast::WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
        let base = window_name.as_ref().map(Name::from);
        let exclusion = base.as_ref().and_then(|name| self.notes.exclusions.get(&name.at.0).copied());
        Ok(Window {
            base: base.filter(|name| !name.text.is_empty()),
            bare: false,
            partition_by: self.lower_all(partition_by)?,
            order_by: order_by.iter().map(|term| self.lower_order(term)).collect::<Result<_, _>>()?,
            frame: window_frame.as_ref().map(|frame| self.lower_frame(frame, exclusion)).transpose()?,
        })
    }

    fn lower_frame(&self, frame: &ast::WindowFrame, exclusion: Option<&'static str>) -> Result<Box<Frame>, Fault> {
        let ast::WindowFrame { units, start_bound, end_bound } = frame;
        let units = match units {
            ast::WindowFrameUnits::Rows => "ROWS",
            ast::WindowFrameUnits::Range => "RANGE",
            ast::WindowFrameUnits::Groups => "GROUPS",
        };
        let bound = |bound: &ast::WindowFrameBound| -> Result<FrameBound, Fault> {
            let (distance, words) = match bound {
                ast::WindowFrameBound::CurrentRow => (None, "CURRENT ROW"),
                ast::WindowFrameBound::Preceding(None) => (None, "UNBOUNDED PRECEDING"),
                ast::WindowFrameBound::Following(None) => (None, "UNBOUNDED FOLLOWING"),
                ast::WindowFrameBound::Preceding(distance) => (distance.as_deref(), "PRECEDING"),
                ast::WindowFrameBound::Following(distance) => (distance.as_deref(), "FOLLOWING"),
            };
            Ok(FrameBound { distance: self.lower_optional(distance)?, words })
        };
        let (start, end) = (bound(start_bound)?, end_bound.as_ref().map(bound).transpose()?);
        Ok(Box::new(Frame { units, start, end, exclusion }))
    }
}

fn logical(left: Expr, operator: &BinaryOperator, right: Expr) -> Result<Expr, Fault> {
    let joined = |mut terms: Vec<Expr>, right| {
        terms.push(right);
        terms
    };
    Ok(match (operator, left) {
        (BinaryOperator::And, Expr::And(terms)) => Expr::And(joined(terms, right)),
        (BinaryOperator::And, left) => Expr::And(vec![left, right]),
        (BinaryOperator::Or, Expr::Or(terms)) => Expr::Or(joined(terms, right)),
        (BinaryOperator::Or, left) => Expr::Or(vec![left, right]),
        _ => return Err(unsupported("this operator")),
    })
}
