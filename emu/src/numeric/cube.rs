//! Cube-map coordinates, which the `v_cube` instructions compute in the ALU.

use super::{Float, Rounding};

pub struct Face {
    pub id: f32,
    pub s: f32,
    pub t: f32,
    /// Twice the coordinate along the face's axis.
    pub major_axis: f32,
}

/// Denormals compare as zeros in every mode, but `s` and `t` are copied unflushed.
pub fn select_face(x: f32, y: f32, z: f32, rounding: Rounding) -> Face {
    let mirror = |value: f32, axis: f32| if axis.flushed() < 0.0 { -value } else { value };
    let [x_magnitude, y_magnitude, z_magnitude] =
        [x, y, z].map(|coordinate| coordinate.flushed().abs());
    let (first_id, axis, s, t) = if z_magnitude >= x_magnitude && z_magnitude >= y_magnitude {
        (4.0, z, mirror(x, z), -y)
    } else if y_magnitude >= x_magnitude {
        (2.0, y, x, mirror(z, y))
    } else {
        (0.0, x, mirror(-z, x), -y)
    };
    let axis = axis.flushed();
    let major_axis = if axis.is_nan() { axis } else { rounding.mul_add(axis, 2.0, 0.0) };
    Face { id: first_id + f32::from(axis < 0.0), s, t, major_axis }
}
