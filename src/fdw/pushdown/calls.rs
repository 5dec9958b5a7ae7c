//! Operators and functions. Only PostgreSQL's built-in ones count, whose names and types say what they do.

use csvfdw_engine::expr::{Comparison, Expr, Function, Like, Operator};
use csvfdw_engine::value::Type;
use pgrx::pg_sys::{self, Oid};

use super::expr::{Translated, Translator, type_of};
use super::{Refusal, Role};
use crate::pg::node::{Kind, Node, items};
use crate::pg::{text, types};

pub fn comparison_named(name: &str) -> Option<Comparison> {
    Some(match name {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        "=" => Comparison::Equal,
        "<>" => Comparison::NotEqual,
        ">=" => Comparison::GreaterOrEqual,
        ">" => Comparison::Greater,
        _ => return None,
    })
}

/// Checks that comparing values of `ty` as the engine holds them is right under `collation`.
pub fn check_collation(ty: Type, collation: Oid, is_equality: bool) -> Translated<()> {
    match ty {
        Type::Text(_) | Type::Char(_) if !types::equality_is_bytewise(collation) => Err(Refusal::Nondeterministic),
        Type::Text(_) | Type::Char(_) if !is_equality && !types::order_is_bytewise(collation) => {
            Err(Refusal::CollationOrder)
        }
        _ => Ok(()),
    }
}

/// The type in which two others are compared. Integers and floats are held at their widest already.
fn common_type(left: Type, right: Type) -> Translated<Type> {
    use Type::*;
    Ok(match (left, right) {
        (Int2 | Int4 | Int8, Int2 | Int4 | Int8) => Int8,
        (Float4 | Float8, Float4 | Float8) => Float8,
        (Text(_), Text(_)) | (Char(_), Char(_)) => Text(None),
        (TimestampTz(_), Date | Timestamp(_)) | (Timestamp(_), Date) => left,
        (Date | Timestamp(_), TimestampTz(_)) | (Date, Timestamp(_)) => right,
        _ if std::mem::discriminant(&left) == std::mem::discriminant(&right) => left,
        _ => return Err(Refusal::Function),
    })
}

/// `value`, of type `from`, made fit to compare as a `to`.
fn for_comparison(value: Expr, from: Type, to: Type) -> Translated {
    let to = match (from, to) {
        (Type::Char(_), _) => Type::Text(None),
        (Type::Date, Type::Timestamp(_)) => Type::Timestamp(6),
        (Type::Date | Type::Timestamp(_), Type::TimestampTz(_)) => Type::TimestampTz(6),
        _ => return Ok(value),
    };
    Ok(Expr::Call(Function::cast(from, to).ok_or(Refusal::Function)?, vec![value]))
}

/// `value` as a key that sorts the way its type does.
pub fn for_sorting(value: Expr, ty: Type) -> Translated {
    for_comparison(value, ty, ty)
}

fn arithmetic(name: &str, left: Type, right: Type, result: Type) -> Option<Function> {
    use Operator::*;
    let operator = match name {
        "+" => Add,
        "-" => Subtract,
        "*" => Multiply,
        "/" => Divide,
        "%" => Modulo,
        _ => return None,
    };
    let is_exact = match (left, right, operator) {
        (Type::Date, Type::Int4, Add | Subtract) | (Type::Date, Type::Date, Subtract) => true,
        (Type::Numeric(_), Type::Numeric(_), Add | Subtract | Multiply) => true,
        (Type::Float4 | Type::Float8, Type::Float4 | Type::Float8, Add | Subtract | Multiply | Divide) => true,
        _ => left.is_integer() && right.is_integer(),
    };
    is_exact.then_some(Function::Arithmetic(operator, result))
}

impl Translator<'_> {
    fn operands(
        &mut self,
        [left, right]: [Node; 2],
        collation: Oid,
        comparison: Comparison,
    ) -> Translated<Box<[Expr; 2]>> {
        let (left_type, right_type) = (type_of(left)?, type_of(right)?);
        let common = common_type(left_type, right_type)?;
        check_collation(common, collation, comparison.is_equality())?;
        Ok(Box::new([
            for_comparison(self.expr(left)?, left_type, common)?,
            for_comparison(self.expr(right)?, right_type, common)?,
        ]))
    }

    /// The sides of the `=` inside IS DISTINCT FROM or NULLIF.
    pub(super) fn equality(&mut self, call: &pg_sys::OpExpr) -> Translated<Box<[Expr; 2]>> {
        match (types::built_in_operator(call.opno).as_deref(), items(call.args).try_into()) {
            (Some("="), Ok(sides)) => self.operands(sides, call.inputcollid, Comparison::Equal),
            _ => Err(Refusal::Function),
        }
    }

    pub(super) fn operator(&mut self, call: &pg_sys::OpExpr, result: Type) -> Translated {
        let name = types::built_in_operator(call.opno).ok_or(Refusal::Function)?;
        match (name.as_str(), &items(call.args)[..], comparison_named(&name)) {
            (_, &[left, right], Some(comparison)) => {
                Ok(Expr::Compare(comparison, self.operands([left, right], call.inputcollid, comparison)?))
            }
            ("~~" | "!~~", &[value, pattern], _) => {
                check_collation(type_of(value)?, call.inputcollid, true)?;
                if constant_text(pattern).is_ok_and(|pattern| Like::new(pattern.as_bytes()).is_none()) {
                    return Err(Refusal::TrailingBackslash);
                }
                let value = Box::new(self.expr(value)?);
                // In such a database the engine reads only ASCII from files, but an argument may be anything.
                let is_given_text = |part: &Expr| matches!(part, Expr::Argument(_, Type::Text(_) | Type::Char(_)));
                if !text::database_is_utf8() && value.any(is_given_text) {
                    return Err(Refusal::Encoding);
                }
                let like = Expr::Like { value, pattern: self.argument(pattern, Role::Pattern)? };
                Ok(if name == "~~" { like } else { Expr::Not(Box::new(like)) })
            }
            ("-", &[value], _) if result.is_number() => {
                Ok(Expr::Call(Function::Negate(result), vec![self.expr(value)?]))
            }
            (_, &[left, right], _) => {
                let function = arithmetic(&name, type_of(left)?, type_of(right)?, result).ok_or(Refusal::Function)?;
                Ok(Expr::Call(function, vec![self.expr(left)?, self.expr(right)?]))
            }
            _ => Err(Refusal::Function),
        }
    }

    /// `= ANY` and `<> ALL`, which are also IN and NOT IN.
    pub(super) fn membership(&mut self, call: &pg_sys::ScalarArrayOpExpr) -> Translated {
        let name = types::built_in_operator(call.opno);
        let ((Some("="), true, &[value, array]) | (Some("<>"), false, &[value, array])) =
            (name.as_deref(), call.useOr, &items(call.args)[..])
        else {
            return Err(Refusal::Function);
        };
        let ty = type_of(value)?;
        let element = types::fast_type((types::element_type(array.sql_type().0), -1)).ok_or(Refusal::Type)?;
        let common = common_type(ty, element)?;
        check_collation(common, call.inputcollid, true)?;
        // Members are not cast one by one.
        if element.has_date() && std::mem::discriminant(&element) != std::mem::discriminant(&common) {
            return Err(Refusal::Function);
        }
        let value = Box::new(for_comparison(self.expr(value)?, ty, common)?);
        let list =
            self.argument(array, if matches!(element, Type::Char(_)) { Role::PaddedList } else { Role::List })?;
        Ok(if call.useOr { Expr::In { value, list } } else { Expr::Not(Box::new(Expr::In { value, list })) })
    }

    pub(super) fn function(&mut self, call: &pg_sys::FuncExpr, result: Type) -> Translated {
        let name = types::built_in_function(call.funcid).ok_or(Refusal::Function)?;
        let (function, value) = match (name.as_str(), &items(call.args)[..]) {
            ("date_trunc", &[unit, value]) => (Function::truncate(&constant_text(unit)?, type_of(value)?), value),
            ("extract" | "date_part", &[field, value]) => {
                (Function::extract(&constant_text(field)?, type_of(value)?, name == "date_part"), value)
            }
            ("abs", &[value]) => (result.is_number().then_some(Function::Abs(result)), value),
            ("numeric", &[value, _]) if matches!(result, Type::Numeric(Some(_))) => {
                (Function::cast(type_of(value)?, result), value)
            }
            (
                "int2" | "int4" | "int8" | "float4" | "float8" | "numeric" | "text" | "date" | "time" | "timestamp"
                | "timestamptz",
                &[value],
            ) => (Function::cast(type_of(value)?, result), value),
            _ => return Err(Refusal::Function),
        };
        Ok(Expr::Call(function.ok_or(Refusal::Function)?, vec![self.expr(value)?]))
    }
}

fn constant_text(node: Node) -> Translated<String> {
    match node.kind() {
        Kind::Const(constant) if constant.consttype == pg_sys::TEXTOID && !constant.constisnull => {
            // SAFETY: it is a text value.
            Ok(String::from_utf8_lossy(unsafe { types::bytes_of(constant.constvalue) }).into_owned())
        }
        _ => Err(Refusal::VaryingOperand),
    }
}
