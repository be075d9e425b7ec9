//! Memory pools. A pool only keeps statistics: it caches no memory, so that an access after
//! `hipFreeAsync` is a use-after-free finding.

use std::collections::HashMap;

use crate::abi::{Error, PoolHandle, Status};

pub struct Pool {
    pub used_bytes: u64,
    pub max_used_bytes: u64,
    pub max_reserved_bytes: u64,
    pub release_threshold_bytes: u64,
    /// The three `hipMemPoolReuse*` attributes.
    pub reuse_policies: [i32; 3],
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            used_bytes: 0,
            max_used_bytes: 0,
            max_reserved_bytes: 0,
            release_threshold_bytes: 0,
            reuse_policies: [1; 3],
        }
    }
}

pub struct PoolTable {
    pools: HashMap<PoolHandle, Pool>,
    /// The pool of `hipMallocAsync`.
    pub current: PoolHandle,
}

impl Default for PoolTable {
    fn default() -> Self {
        Self {
            pools: [(PoolHandle::DEFAULT, Pool::default())].into(),
            current: PoolHandle::DEFAULT,
        }
    }
}

impl PoolTable {
    pub fn create_pool(&mut self) -> PoolHandle {
        let handle = PoolHandle::generate();
        self.pools.insert(handle, Pool::default());
        handle
    }

    /// The pool's allocations stay valid.
    pub fn destroy_pool(&mut self, handle: PoolHandle) -> Status {
        (handle != PoolHandle::DEFAULT && self.pools.remove(&handle).is_some())
            .ok_or(Error::InvalidValue)?;
        if self.current == handle {
            self.current = PoolHandle::DEFAULT;
        }
        Ok(())
    }

    pub fn get_pool(&mut self, handle: PoolHandle) -> Status<&mut Pool> {
        self.pools.get_mut(&handle).ok_or(Error::InvalidValue)
    }

    pub(super) fn add_used_bytes(&mut self, handle: PoolHandle, size_bytes: u64) {
        if let Ok(pool) = self.get_pool(handle) {
            pool.used_bytes += size_bytes;
            pool.max_used_bytes = pool.max_used_bytes.max(pool.used_bytes);
            pool.max_reserved_bytes = pool.max_reserved_bytes.max(pool.used_bytes);
        }
    }

    pub(super) fn subtract_used_bytes(&mut self, handle: PoolHandle, size_bytes: u64) {
        if let Ok(pool) = self.get_pool(handle) {
            pool.used_bytes -= size_bytes;
        }
    }
}
