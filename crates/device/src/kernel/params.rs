//! A kernel's parameter struct, declared once for both languages.

use std::marker::PhantomData;

use half::f16;

/// A device pointer that a kernel reads: `const T*`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct In<'a, T> {
    pub(crate) address: u64,
    pub(crate) borrow: PhantomData<&'a [T]>,
}

/// A device pointer that a kernel writes, and may read: `T*`.
#[derive(Debug)]
#[repr(transparent)]
pub struct Out<'a, T> {
    pub(crate) address: u64,
    pub(crate) borrow: PhantomData<&'a mut [T]>,
}

impl<T> In<'_, T> {
    /// No input. An empty buffer's pointer is not null.
    pub const fn null() -> Self {
        Self { address: 0, borrow: PhantomData }
    }
}

impl<T> Out<'_, T> {
    /// No output. An empty buffer's pointer is not null.
    pub const fn null() -> Self {
        Self { address: 0, borrow: PhantomData }
    }
}

/// A scalar type that `common/types.cuh` knows.
pub trait Scalar: FieldType {}

/// A type that a parameter struct can hold.
pub trait FieldType {
    /// Its spelling in C++.
    fn cpp() -> String;
}

macro_rules! scalars {
    ($($name:ident)*) => {$(
        impl Scalar for $name {}

        impl FieldType for $name {
            fn cpp() -> String {
                stringify!($name).to_owned()
            }
        }
    )*};
}

scalars!(u8 u16 u32 u64 i8 i16 i32 i64 f16 f32 f64);

impl<T: Scalar> FieldType for In<'_, T> {
    fn cpp() -> String {
        format!("const {}*", T::cpp())
    }
}

impl<T: Scalar> FieldType for Out<'_, T> {
    fn cpp() -> String {
        format!("{}*", T::cpp())
    }
}

/// One field of a parameter struct, as Rust lays it out.
pub struct Field {
    name: &'static str,
    cpp: String,
    offset: usize,
}

impl Field {
    /// A field of type `T`.
    pub fn new<T: FieldType>(name: &'static str, offset: usize) -> Self {
        Self { name, cpp: T::cpp(), offset }
    }
}

/// A struct that [`kernel_params!`](crate::kernel_params) declared.
///
/// # Safety
/// Only that macro may implement this: it describes every field, and makes `Static` the same struct.
pub unsafe trait KernelParams: Sized {
    /// This struct at the lifetime `'static`, by which a [`Kernel`](crate::Kernel) names it.
    type Static: KernelParams + 'static;

    /// The struct's name, in both languages.
    #[doc(hidden)]
    const NAME: &'static str;

    /// Its fields, in order.
    #[doc(hidden)]
    fn fields() -> Vec<Field>;
}

/// The struct in C++, with assertions that its layout there is Rust's.
pub(super) fn declaration<P: KernelParams>() -> String {
    let (name, size, fields) = (P::NAME, size_of::<P>(), P::fields());
    let members: String = fields.iter().map(|field| format!("  {} {};\n", field.cpp, field.name)).collect();
    let mut text = format!("struct {name} {{\n{members}}};\n");
    text += &format!("static_assert(sizeof({name}) == {size}, \"the size differs from Rust's\");\n");
    for Field { name: field, offset, .. } in fields {
        text += &format!(
            "static_assert(WARPLINE_OFFSET({name}, {field}) == {offset}, \"{field} is elsewhere in Rust\");\n"
        );
    }
    text
}

/// Declares a kernel's parameter struct. The launcher puts the same struct, in C++, before the kernel's source.
///
/// ```
/// use warpline_device::{In, Out, kernel_params};
///
/// kernel_params! {
///     /// `out[i] = factor * values[i]`.
///     struct ScaleParams<'a> {
///         values: In<'a, f32>,
///         out: Out<'a, f32>,
///         len: u32,
///         factor: f32,
///     }
/// }
/// assert_eq!(size_of::<ScaleParams>(), 24);
/// ```
#[macro_export]
macro_rules! kernel_params {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident<$life:lifetime> {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        #[repr(C)]
        $vis struct $name<$life> {
            $($(#[$field_meta])* $vis $field: $type,)+
        }

        // SAFETY: The description comes from the same list as the struct.
        unsafe impl<$life> $crate::KernelParams for $name<$life> {
            type Static = $name<'static>;

            const NAME: &'static str = stringify!($name);

            fn fields() -> Vec<$crate::Field> {
                vec![$($crate::Field::new::<$type>(stringify!($field), ::std::mem::offset_of!(Self, $field))),+]
            }
        }
    };
}
