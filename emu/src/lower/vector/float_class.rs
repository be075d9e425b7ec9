//! Groups the float opcodes that share their arithmetic or their treatment of the mode.

use wavetank_isa::table::Op::{self, *};

use crate::numeric::NanRule;

/// The operations that follow the rounding mode.
#[derive(Clone, Copy)]
pub enum RoundedOp {
    /// Includes subtraction, which negates a source.
    Add,
    Mul,
    Fma,
    /// Rounds the product too, and keeps no denormals.
    Mad,
    Ldexp,
}

pub fn classify_rounded(op: Op) -> Option<RoundedOp> {
    Some(match op {
        v_add_f16 | v_add_f32 | v_add_f64 | v_pk_add_f16 | v_pk_add_f32 | s_add_f16 | s_add_f32
        | v_sub_f16 | v_sub_f32 | s_sub_f16 | s_sub_f32 | v_subrev_f16 | v_subrev_f32 => {
            RoundedOp::Add
        }
        v_mul_f16 | v_mul_f32 | v_mul_f64 | v_pk_mul_f16 | v_pk_mul_f32 | s_mul_f16 | s_mul_f32 => {
            RoundedOp::Mul
        }
        v_fma_f16 | v_fma_f32 | v_fma_f64 | v_fma_legacy_f16 | v_fmac_f16 | v_fmac_f32
        | v_fmac_f64 | v_fmaak_f16 | v_fmaak_f32 | v_fmamk_f16 | v_fmamk_f32 | v_pk_fma_f16
        | v_pk_fma_f32 | v_pk_fmac_f16 | v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16
        | s_fmac_f16 | s_fmac_f32 | s_fmaak_f32 | s_fmamk_f32 => RoundedOp::Fma,
        v_mad_f16 | v_mad_f32 | v_mad_legacy_f16 | v_mac_f16 | v_mac_f32 | v_madak_f16
        | v_madak_f32 | v_madmk_f16 | v_madmk_f32 | v_mad_mix_f32 | v_mad_mixlo_f16
        | v_mad_mixhi_f16 => RoundedOp::Mad,
        v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => RoundedOp::Ldexp,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub enum MinMax {
    Min,
    Max,
}

/// Returns the selections that a `min` or `max` instruction makes in order, and its NaN rule.
pub fn classify_min_max(op: Op, ieee: bool) -> Option<(&'static [MinMax], NanRule)> {
    use MinMax::*;
    let by_mode = NanRule { signaling: ieee, quiet: false };
    Some(match op {
        v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 | s_min_f16 | s_min_f32 => {
            (&[Min], by_mode)
        }
        v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16 | s_max_f16 | s_max_f32 => {
            (&[Max], by_mode)
        }
        v_min3_f16 | v_min3_f32 => (&[Min, Min], by_mode),
        v_max3_f16 | v_max3_f32 => (&[Max, Max], by_mode),
        v_minmax_f16 | v_minmax_f32 => (&[Min, Max], by_mode),
        v_maxmin_f16 | v_maxmin_f32 => (&[Max, Min], by_mode),
        v_min_num_f16 | v_min_num_f32 | v_min_num_f64 | v_pk_min_num_f16 | s_min_num_f16
        | s_min_num_f32 => (&[Min], NanRule::NUMBER),
        v_max_num_f16 | v_max_num_f32 | v_max_num_f64 | v_pk_max_num_f16 | s_max_num_f16
        | s_max_num_f32 => (&[Max], NanRule::NUMBER),
        v_min3_num_f16 | v_min3_num_f32 => (&[Min, Min], NanRule::NUMBER),
        v_max3_num_f16 | v_max3_num_f32 => (&[Max, Max], NanRule::NUMBER),
        v_minmax_num_f16 | v_minmax_num_f32 => (&[Min, Max], NanRule::NUMBER),
        v_maxmin_num_f16 | v_maxmin_num_f32 => (&[Max, Min], NanRule::NUMBER),
        v_minimum_f16 | v_minimum_f32 | v_minimum_f64 | v_pk_minimum_f16 | s_minimum_f16
        | s_minimum_f32 => (&[Min], NanRule::PROPAGATE),
        v_maximum_f16 | v_maximum_f32 | v_maximum_f64 | v_pk_maximum_f16 | s_maximum_f16
        | s_maximum_f32 => (&[Max], NanRule::PROPAGATE),
        v_minimum3_f16 | v_minimum3_f32 | v_pk_minimum3_f16 => (&[Min, Min], NanRule::PROPAGATE),
        v_maximum3_f16 | v_maximum3_f32 | v_pk_maximum3_f16 => (&[Max, Max], NanRule::PROPAGATE),
        v_minimummaximum_f16 | v_minimummaximum_f32 => (&[Min, Max], NanRule::PROPAGATE),
        v_maximumminimum_f16 | v_maximumminimum_f32 => (&[Max, Min], NanRule::PROPAGATE),
        _ => return None,
    })
}

pub fn is_median(op: Op) -> bool {
    matches!(op, v_med3_f16 | v_med3_f32 | v_med3_num_f16 | v_med3_num_f32)
}

/// Whether the result is one of the sources, and so is not flushed.
pub fn is_min_max(op: Op) -> bool {
    is_median(op) || classify_min_max(op, false).is_some()
}

/// The 16- and 32-bit transcendentals, which round to nearest in every mode.
#[rustfmt::skip]
pub fn is_transcendental(op: Op) -> bool {
    matches!(
        op,
        v_rcp_f16 | v_rcp_f32 | v_s_rcp_f16 | v_s_rcp_f32 | v_rcp_iflag_f32
            | v_sqrt_f16 | v_sqrt_f32 | v_s_sqrt_f16 | v_s_sqrt_f32
            | v_rsq_f16 | v_rsq_f32 | v_s_rsq_f16 | v_s_rsq_f32
            | v_exp_f16 | v_exp_f32 | v_s_exp_f16 | v_s_exp_f32 | v_exp_legacy_f32
            | v_log_f16 | v_log_f32 | v_s_log_f16 | v_s_log_f32 | v_log_legacy_f32
            | v_sin_f16 | v_sin_f32 | v_cos_f16 | v_cos_f32
    )
}

/// Whether the result is `f16` although the sources can be `f32`.
pub fn is_mixed_to_half(op: Op) -> bool {
    matches!(op, v_fma_mixlo_f16 | v_fma_mixhi_f16 | v_mad_mixlo_f16 | v_mad_mixhi_f16)
}
