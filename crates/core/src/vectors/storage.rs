//! Zeroed memory that starts on a cache line.

use memmap2::MmapMut;

use super::{LANES, Line};

/// The size of a huge page, and of the smallest storage that asks for them.
const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug)]
pub(super) enum Storage {
    /// The lines begin at `start`.
    Heap { values: Vec<f32>, start: usize },
    /// Rows of a large table are read at random, and on small pages nearly every read would also
    /// miss the processor's cache of addresses.
    Pages(MmapMut),
}

impl Storage {
    /// At least `lines` lines of zeros.
    pub fn zeros(lines: usize) -> Self {
        let bytes = lines * size_of::<Line>();
        if bytes >= HUGE_PAGE
            && let Ok(pages) = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE))
        {
            // Only advice: a system that declines it is slower and otherwise the same.
            #[cfg(target_os = "linux")]
            let _ = pages.advise(memmap2::Advice::HugePage);
            return Self::Pages(pages);
        }
        let values = vec![0.0; (lines + 1) * LANES];
        let start = values.as_ptr().addr().wrapping_neg() % size_of::<Line>() / size_of::<f32>();
        Self::Heap { values, start }
    }

    #[inline(always)]
    pub fn lines(&self) -> &[Line] {
        match self {
            Self::Heap { values, start } => values[*start..].as_chunks().0,
            Self::Pages(pages) => bytemuck::cast_slice(pages),
        }
    }

    #[inline(always)]
    pub fn lines_mut(&mut self) -> &mut [Line] {
        match self {
            Self::Heap { values, start } => values[*start..].as_chunks_mut().0,
            Self::Pages(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self::Heap { values: Vec::new(), start: 0 }
    }
}
