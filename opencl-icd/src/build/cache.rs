//! Keeps what takes long to make in a bounded folder, which many processes may share.
//!
//! An entry is a file that is named by the hash of all that it depends on. It appears whole, by
//! renaming, and begins with a checksum. So no lock is needed, and a damaged entry is made again.
//! A cache that cannot be read or written only costs time.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// The cache's own folder within the chosen one. Its name has the version of the layout.
const FOLDER: &str = "programs-1";

/// Entries are spread over this many folders, so that keeping the bound lists only a few.
const SHARDS: u8 = 16;

const DEFAULT_MEBIBYTES: u64 = 512;

/// The disk space that the smallest file takes.
const BLOCK_BYTES: u64 = 4096;

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(Cache::from_env);

/// The hash of all that an entry depends on.
pub(super) struct Key(Sha256);

impl Key {
    /// Entries of different kinds, or of different builds of the driver, never meet.
    pub(super) fn new(kind: &str) -> Self {
        Self(Sha256::new()).with(kind).with(&*super::BUILD_ID)
    }

    pub(super) fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self.0.update(part.len().to_le_bytes());
        self.0.update(part);
        self
    }
}

/// The entry for a key, which `make` gives if the cache lacks it. Errors are not kept.
pub(super) fn get_or_make<E>(
    key: Key,
    make: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let Some(cache) = &*CACHE else {
        return make();
    };
    let path = cache.path(key);
    if let Some(contents) = read(&path) {
        return Ok(contents);
    }
    let contents = make()?;
    _ = cache.write(&path, &contents);
    Ok(contents)
}

struct Cache {
    folder: PathBuf,
    shard_bytes: u64,
}

impl Cache {
    fn from_env() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|it| !it.is_empty());
        let mut mebibytes = DEFAULT_MEBIBYTES;
        if let Some(text) = variable("NYUZI_HSA_CACHE_MIB") {
            let text = text.to_string_lossy();
            let Ok(number) = text.trim().parse() else {
                capi_support::complain(format!(
                    "NYUZI_HSA_CACHE_MIB: `{text}` is no whole number, so no programs are kept"
                ));
                return None;
            };
            mebibytes = number;
        }
        let folder = match (variable("NYUZI_HSA_CACHE"), variable("XDG_CACHE_HOME")) {
            (Some(chosen), _) => chosen.into(),
            (None, Some(caches)) => Path::new(&caches).join("nyuzi-hsa"),
            (None, None) => env::home_dir()?.join(".cache/nyuzi-hsa"),
        };
        (mebibytes > 0).then_some(Self {
            // The program may change its folder later.
            folder: std::path::absolute(folder).ok()?.join(FOLDER),
            shard_bytes: mebibytes.saturating_mul(1 << 20) / u64::from(SHARDS),
        })
    }

    fn path(&self, key: Key) -> PathBuf {
        let hash = key.0.finalize();
        let shard = hash[0] % SHARDS;
        self.folder.join(format!("{shard:x}/{hash:x}"))
    }

    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        if contents.len() as u64 > self.shard_bytes {
            return Ok(());
        }
        let shard = path.parent().expect("an entry is in a shard");
        fs::create_dir_all(shard)?;
        let mut file = tempfile::NamedTempFile::new_in(shard)?;
        file.write_all(&Sha256::digest(contents))?;
        file.write_all(contents)?;
        file.persist(path)?;
        self.evict(shard)
    }

    /// Keeps the most recently used files that fit. What a killed process left goes this way too.
    fn evict(&self, shard: &Path) -> io::Result<()> {
        // Another process may remove a file at any time.
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), entry.path()))
        };
        let mut files = Vec::from_iter(fs::read_dir(shard)?.filter_map(describe));
        files.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in files.iter().rev() {
            total += bytes.next_multiple_of(BLOCK_BYTES);
            if total > self.shard_bytes {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    let mut checksum = [0; 32];
    let mut contents = Vec::new();
    file.read_exact(&mut checksum).ok()?;
    file.read_to_end(&mut contents).ok()?;
    // The time of the last change stands for that of the last use.
    _ = file.set_modified(SystemTime::now());
    (Sha256::digest(&contents)[..] == checksum).then_some(contents)
}
