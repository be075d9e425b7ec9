//! Detects a wave that spins: its polls repeat with the same operands and the same results.

/// Enough for a loop that scans a few dozen flags.
const SIGNATURE_COUNT: usize = 64;

/// The number of repeated polls after which a wave yields. It is low because a kernel may bound its
/// polls.
const MAX_REPEAT_COUNT: u32 = 4;

/// Which waves can change what a poll returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PollScope {
    Workgroup,
    Grid,
}

#[derive(Default)]
pub struct PollHistory {
    /// A direct-mapped set of hashes of recent polls; empty until the first.
    signatures: Vec<u64>,
    /// The hash of the operands of the poll that is executing.
    pub operand_hash: u64,
    repeat_count: u32,
    widest_scope: Option<PollScope>,
}

impl PollHistory {
    pub fn record_poll(&mut self, signature: u64, scope: PollScope) {
        self.signatures.resize(SIGNATURE_COUNT, 0);
        let entry = &mut self.signatures[signature as usize % SIGNATURE_COUNT];
        if std::mem::replace(entry, signature) == signature {
            self.repeat_count += 1;
            self.widest_scope = self.widest_scope.max(Some(scope));
        }
    }

    #[inline(always)]
    pub fn is_spinning(&self) -> bool {
        self.repeat_count >= MAX_REPEAT_COUNT
    }

    /// If the wave is spinning, returns the scope that it waits on and restarts the count.
    #[inline]
    pub fn take_spin(&mut self) -> Option<PollScope> {
        self.is_spinning().then(|| {
            self.repeat_count = 0;
            self.widest_scope.take()
        })?
    }

    #[inline]
    pub fn clear(&mut self) {
        self.signatures.clear();
        (self.repeat_count, self.widest_scope) = (0, None);
    }
}
