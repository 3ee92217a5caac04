//! Built-ins that are pure only with some arguments.

use crate::guard::fault::Fault;
use crate::guard::tree::{Call, Expr, Literal, Part};

/// Of a bound call.
pub fn make_safe(call: &mut Call) -> Result<(), Fault> {
    match call.name() {
        "extractvalue" | "updatexml" => return check_xpath(call),
        "jsonb_set_lax" => renew_null_replacement(call),
        _ => {}
    }
    Ok(())
}

/// In MySQL's XPath `$@name` reads a variable, and two of those hold the `hash` mask's key.
fn check_xpath(call: &Call) -> Result<(), Fault> {
    match call.arguments().nth(1).map(Expr::bare) {
        Some(Expr::Literal(Literal::Text(path))) if !path.contains('$') => Ok(()),
        _ => Err(Fault::unsupported("an XPath that is computed or has a $ in it", call.at().0)
            .hint("Write the path as one string.")),
    }
}

/// PostgreSQL's `jsonb_set_lax` (seen in 18.6) overwrites a NULL argument, and where that is a constant it reads freed
/// memory for the next row. One that hangs on the clock is computed anew.
fn renew_null_replacement(call: &mut Call) {
    let arguments = call.parts.iter_mut().flat_map(|parts| parts.split_mut(|part| *part == Part::Words(",")));
    for (position, argument) in arguments.enumerate() {
        let [before @ .., Part::Expr(value)] = argument else { continue };
        let label = before.iter().find_map(|part| if let Part::Label(name) = part { Some(&name.text) } else { None });
        if !label.map_or(position == 2, |label| label == "replacement") {
            continue;
        }
        let call = |name, arguments: Vec<Expr>| Expr::Call(Box::new(Call::builtin(name, arguments)));
        let now = || call("pg_catalog.to_jsonb", vec![call("pg_catalog.now", Vec::new())]);
        *value = call("coalesce", vec![value.take(), call("nullif", vec![now(), now()])]);
    }
}
