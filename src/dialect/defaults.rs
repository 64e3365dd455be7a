//! Keeps stored JSON short: a field that has its default value is left out.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
