//! Which vector instructions this processor has.

/// A set of instructions. Holding a value proves that the processor has them: the unsafe calls
/// into vector code rest on that, so only this module makes the [`Detected`] inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Level {
    Portable,
    /// AVX2, BMI1, BMI2, FMA, PCLMULQDQ and POPCNT.
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
    /// The same, and AVX-512 with BW and VBMI2.
    #[cfg(target_arch = "x86_64")]
    Avx512(Detected),
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Detected(());

impl Level {
    pub(crate) fn best() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    /// Every level that can run here, slowest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = {
            let avx2 = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("pclmulqdq")
                && is_x86_feature_detected!("popcnt");
            let avx512 = avx2
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vbmi2");
            [
                avx2.then_some(Self::Avx2(Detected(()))),
                avx512.then_some(Self::Avx512(Detected(()))),
            ]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let vector = [None];
        std::iter::once(Self::Portable).chain(vector.into_iter().flatten())
    }
}
