//! PostgreSQL's types and collations, as far as the engine shares them.

use std::ffi::CStr;

use csvfdw_engine::value::{Builder, Type, Value};
use pgrx::pg_catalog::pg_proc::PgProc;
use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier};

use super::text;

/// The engine's name for a type, if it converts that type itself.
pub fn fast_type((oid, modifier): (Oid, i32)) -> Option<Type> {
    let declared = u32::try_from(modifier).ok();
    let beyond_header = declared.and_then(|modifier| modifier.checked_sub(pg_sys::VARHDRSZ as u32));
    let digits = declared.map_or(6, |digits| digits.min(6) as u8);
    Some(match oid {
        pg_sys::BOOLOID => Type::Bool,
        pg_sys::INT2OID => Type::Int2,
        pg_sys::INT4OID => Type::Int4,
        pg_sys::INT8OID => Type::Int8,
        pg_sys::FLOAT4OID => Type::Float4,
        pg_sys::FLOAT8OID => Type::Float8,
        // The scale is the low 11 bits, with a sign.
        pg_sys::NUMERICOID => Type::Numeric(beyond_header.map(|bits| ((bits >> 16) as u16, (bits as i16) << 5 >> 5))),
        pg_sys::TEXTOID => Type::Text(None),
        pg_sys::VARCHAROID => Type::Text(beyond_header),
        pg_sys::BPCHAROID => Type::Char(beyond_header),
        pg_sys::DATEOID => Type::Date,
        pg_sys::TIMEOID => Type::Time(digits),
        pg_sys::TIMESTAMPOID => Type::Timestamp(digits),
        pg_sys::TIMESTAMPTZOID => Type::TimestampTz(digits),
        pg_sys::UUIDOID => Type::Uuid,
        _ => return None,
    })
}

/// How the engine makes datums of a type that it cannot compute with, if it does.
pub fn builder((oid, modifier): (Oid, i32)) -> Option<Builder> {
    match oid {
        pg_sys::JSONOID => Some(Builder::Json),
        pg_sys::JSONBOID => Some(Builder::Jsonb),
        _ if is_enum(oid) => Some(Builder::Enum(Default::default())),
        _ => {
            let element = element_type(oid);
            // SAFETY: the first is a setting, and the second is InvalidOid for a type with no array. `int2vector`
            // has elements too, but another syntax.
            let is_usual = unsafe { pg_sys::Array_nulls && pg_sys::get_array_type(element) == oid };
            Builder::of_array(fast_type((element, modifier)).filter(|_| is_usual)?, element.to_u32())
        }
    }
}

/// The type under any domains.
pub fn base_type((oid, mut modifier): (Oid, i32)) -> (Oid, i32) {
    // SAFETY: it raises an error for an unknown type.
    (unsafe { pg_sys::getBaseTypeAndTypmod(oid, &mut modifier) }, modifier)
}

pub fn is_enum(oid: Oid) -> bool {
    // SAFETY: it is false for an unknown type.
    unsafe { pg_sys::type_is_enum(oid) }
}

pub fn element_type(array: Oid) -> Oid {
    // SAFETY: it returns InvalidOid for any other type.
    unsafe { pg_sys::get_element_type(array) }
}

/// Whether a type's input depends on the order of day and month: a date or timestamp, or an array or range of them.
pub fn holds_dates(oid: Oid) -> bool {
    let (oid, _) = base_type((oid, -1));
    // SAFETY: these return InvalidOid for any other kind of type.
    let parts = unsafe { [element_type(oid), pg_sys::get_range_subtype(oid), pg_sys::get_multirange_range(oid)] };
    fast_type((oid, -1)).is_some_and(Type::has_date)
        || parts.into_iter().any(|part| part != pg_sys::InvalidOid && holds_dates(part))
}

/// Whether an object is PostgreSQL's own, so that its name tells what it does.
pub fn is_built_in(oid: Oid) -> bool {
    oid.to_u32() < pg_sys::FirstGenbkiObjectId
}

/// Whether a function is built in and written in C.
pub fn is_internal_function(oid: Oid) -> bool {
    const INTERNAL_LANGUAGE: u32 = 12;
    is_built_in(oid) && PgProc::new(oid).is_some_and(|function| function.prolang().to_u32() == INTERNAL_LANGUAGE)
}

/// Whether a type is one of the engine's, an interval, or an array of either.
pub fn is_plain_data(oid: Oid) -> bool {
    [oid, element_type(oid)].into_iter().any(|oid| oid == pg_sys::INTERVALOID || fast_type((oid, -1)).is_some())
}

pub fn built_in_operator(oid: Oid) -> Option<String> {
    // SAFETY: it returns null or a C string.
    is_built_in(oid).then(|| unsafe { text::read(pg_sys::get_opname(oid)) })?
}

pub fn built_in_function(oid: Oid) -> Option<String> {
    // SAFETY: it returns null or a C string.
    is_built_in(oid).then(|| unsafe { text::read(pg_sys::get_func_name(oid)) })?
}

/// # Safety
/// `datum` must be of a type of variable length. The result lives as long as it and the current memory context.
pub unsafe fn bytes_of<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { pgrx::varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr())) }
}

/// # Safety
/// `datum` must be of type `ty`.
pub unsafe fn to_value(datum: Option<Datum>, ty: Type) -> Value {
    let Some(datum) = datum else { return Value::Null };
    let word = datum.value();
    match ty {
        Type::Bool => Value::Int((word as u8 != 0).into()),
        Type::Int2 => Value::Int((word as i16).into()),
        Type::Int4 | Type::Date => Value::Int((word as i32).into()),
        Type::Int8 | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_) => Value::Int(word as i64),
        Type::Float4 => Value::Float(f32::from_bits(word as u32).into()),
        Type::Float8 => Value::Float(f64::from_bits(word as u64)),
        // SAFETY: the caller's promise; numeric_out returns a C string.
        Type::Numeric(_) => unsafe {
            let printed = pgrx::direct_function_call_as_datum(pg_sys::numeric_out, &[Some(datum)]);
            printed.map_or(Value::Null, |printed| {
                Value::from_numeric_text(&CStr::from_ptr(printed.cast_mut_ptr()).to_string_lossy())
            })
        },
        // SAFETY: the caller's promise.
        Type::Text(_) | Type::Char(_) => Value::Bytes(unsafe { bytes_of(datum) }.to_vec()),
        // SAFETY: a uuid is a pointer to 16 bytes.
        Type::Uuid => Value::Bytes(unsafe { *datum.cast_mut_ptr::<[u8; 16]>() }.to_vec()),
    }
}

/// # Safety
/// `array` must be an array of `element`, whose engine type is `ty`.
pub unsafe fn to_values(array: Datum, element: Oid, ty: Type) -> Vec<Value> {
    let (mut length, mut by_value, mut alignment) = (0, false, 0);
    let (mut datums, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
    // SAFETY: the caller's promise; `deconstruct_array` makes both arrays `count` long.
    unsafe {
        pg_sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut alignment);
        let array = pg_sys::pg_detoast_datum(array.cast_mut_ptr()).cast();
        pg_sys::deconstruct_array(
            array,
            element,
            length.into(),
            by_value,
            alignment,
            &mut datums,
            &mut nulls,
            &mut count,
        );
        (0..count as usize).map(|at| to_value((!*nulls.add(at)).then(|| *datums.add(at)), ty)).collect()
    }
}

/// `sum / count`, as `avg` computes it.
///
/// # Safety
/// `sum` must be a numeric.
pub unsafe fn average(sum: Datum, count: i64) -> Option<Datum> {
    // SAFETY: both arguments are numerics.
    unsafe {
        pgrx::direct_function_call_as_datum(
            pg_sys::numeric_div,
            &[Some(sum), Some(pg_sys::int64_to_numeric(count).into())],
        )
    }
}

/// Whether texts are equal only if their bytes are.
pub fn equality_is_bytewise(collation: Oid) -> bool {
    // SAFETY: it raises an error for an unknown collation.
    collation != pg_sys::InvalidOid && unsafe { pg_sys::get_collation_isdeterministic(collation) }
}

/// Whether texts sort as their bytes do. PostgreSQL does not count C.UTF-8 of libc, nor any ICU locale, as such.
pub fn order_is_bytewise(collation: Oid) -> bool {
    let (cache, key, provider, locale) = match collation {
        pg_sys::InvalidOid => return false,
        pg_sys::DEFAULT_COLLATION_OID => {
            // SAFETY: a backend sets it once, before any query.
            let database = unsafe { pg_sys::MyDatabaseId };
            (
                SysCacheIdentifier::DATABASEOID,
                database,
                pg_sys::Anum_pg_database_datlocprovider,
                pg_sys::Anum_pg_database_datcollate,
            )
        }
        _ => (
            SysCacheIdentifier::COLLOID,
            collation,
            pg_sys::Anum_pg_collation_collprovider,
            pg_sys::Anum_pg_collation_collcollate,
        ),
    };
    // SAFETY: the provider is a "char" and the locale is text, both read before the row is released.
    unsafe {
        let row = pg_sys::SearchSysCache1(cache as i32, key.into());
        if row.is_null() {
            return false;
        }
        let field = |number: u32| {
            let mut is_null = false;
            Some(pg_sys::SysCacheGetAttr(cache as i32, row, number as i16, &mut is_null)).filter(|_| !is_null)
        };
        let is_bytewise = match field(provider).map(|provider| provider.value() as u8) {
            Some(b'b') => true,
            Some(b'c') => field(locale).is_some_and(|locale| matches!(bytes_of(locale), b"C" | b"POSIX")),
            _ => false,
        };
        pg_sys::ReleaseSysCache(row);
        is_bytewise
    }
}
