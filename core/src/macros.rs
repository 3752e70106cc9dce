//! Stand-ins for `?` and `for`, which a `const fn` may not use, and a hint for small code.

/// `?` for a `const fn`.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

/// Returns an error from `$op` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $op:expr, $kind:expr) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::new($op, $kind));
        }
    };
}

/// `for $index in 0..$count` for a `const fn`. The body must not `continue`.
macro_rules! each {
    ($index:ident < $count:expr => $body:block) => {{
        let mut $index = 0;
        while $index < $count {
            $body
            $index += 1;
        }
    }};
}

/// As `each!`, for a count of at most six, with the body written out for each turn. Binding folds away only if its
/// loops are unrolled early, which the optimiser does not do for long bodies.
macro_rules! unrolled {
    ($index:ident < $count:expr => $body:block) => {{
        const { assert!($count <= 6) };
        unrolled!(@turns $index, $count, $body, 0 1 2 3 4 5);
    }};
    (@turns $index:ident, $count:expr, $body:block, $($turn:literal)*) => {$(
        let $index: usize = $turn;
        if $index < $count {
            $body
        }
    )*};
}

/// Keeps the loop that it is in from being unrolled, where flash is worth more than the few cycles.
macro_rules! keep_rolled {
    () => {
        if cfg!(not(target_pointer_width = "64")) {
            core::hint::black_box(())
        }
    };
}
