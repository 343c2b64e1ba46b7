//! Format sniffing by magic bytes: naming a file that is healthy, but of another format than was asked for.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;
use crate::format::Format;

/// A format's first bytes, its name, the extensions under which it is read, and what to do with it otherwise.
const KNOWN: [(&[u8], &str, &[&str], &str); 10] = [
    (b"\x93NUMPY", "a NumPy array", &["npy"], "name it .npy"),
    (b"PAR1", "a Parquet file", &["parquet", "parq", "pq"], "name it .parquet"),
    (b"ARROW1", "an Arrow file", &["arrow", "arrows", "feather", "ipc"], "name it .arrow"),
    (b"FEA1", "a Feather file of version 1", &[], "write it again as version 2"),
    (b"PK\x03\x04", "a zip archive, such as a PyTorch file or a workbook", &["npz"], ZIP),
    (b"GGUF", "a GGUF model", &[], "save the array with numpy.save"),
    (b"SQLite format", "an SQLite database", &[], "export the table as Parquet"),
    (b"\x1f\x8b\x08", "a gzip file", &[], "unpack it first"),
    (b"\x80\x04\x95", "a Python pickle", &[], "load it, and save the array with numpy.save"),
    (b"\x80\x05\x95", "a Python pickle", &[], "load it, and save the array with numpy.save"),
];
const ZIP: &str = "save its contents as .npy, .safetensors or .csv, or if NumPy made it, name it .npz";

/// Puts the true format of the file in place of a complaint about its contents or its extension.
pub(crate) fn explain(error: Error) -> Error {
    let (Error::Invalid { path, .. } | Error::Extension { path, .. }) = &error else { return error };
    let mut start = Vec::new();
    let is_read = path.is_file() && File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok();
    match is_read.then(|| describe(path, &start)).flatten() {
        Some(reason) => Error::in_file(path, reason),
        None => error,
    }
}

fn describe(path: &Path, start: &[u8]) -> Option<String> {
    let (name, python) = match start {
        [0x89, b'H', b'D', b'F', ..] => ("an HDF5 file", HDF5),
        // Four letters for the kind of index, and then its dimension.
        [b'I', a, b, c, _, _, _, 0, ..] if [a, b, c].iter().all(|letter| letter.is_ascii_alphanumeric()) => (
            "a Faiss index",
            match &start[1..4] {
                [b'B', ..] => FAISS_BINARY,
                b"xMp" | b"xM2" => FAISS_ID_MAP,
                [b'w' | b'v', ..] => FAISS_IVF,
                _ => FAISS,
            },
        ),
        _ => {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            // These formats open with a count, which may be any three bytes.
            let is_bare = matches!(Format::of(path), Some(Format::Bin(_) | Format::Vecs(_)));
            let (magic, name, own, remedy) = KNOWN.iter().find(|known| start.starts_with(known.0))?;
            let is_packed_matrix = magic[0] == 0x1f
                && path.file_stem().is_some_and(|stem| stem.to_ascii_lowercase().as_encoded_bytes().ends_with(b".mtx"));
            let is_foreign =
                !is_packed_matrix && !own.iter().any(|own| extension == *own) && (magic.len() > 3 || !is_bare);
            return is_foreign.then(|| format!("this is {name}; {remedy}"));
        }
    };
    let python = python.replace("PATH", &python_string(path));
    Some(format!("this is {name}, which this line of Python converts to .npz: {python}"))
}

const HDF5: &str = "import h5py, numpy; p = PATH; f = h5py.File(p); names = []; f.visit(names.append); \
    numpy.savez(p + '.npz', **{n: f[n][()] for n in names if isinstance(f[n], h5py.Dataset)})";
const FAISS: &str = "import faiss, numpy; p = PATH; i = faiss.read_index(p); \
    numpy.savez(p + '.npz', vectors=i.reconstruct_n(0, i.ntotal))";
const FAISS_BINARY: &str = "import faiss, numpy; p = PATH; i = faiss.read_index_binary(p); \
    numpy.savez(p + '.npz', vectors=i.reconstruct_n(0, i.ntotal))";
const FAISS_ID_MAP: &str = "import faiss, numpy; p = PATH; i = faiss.read_index(p); \
    numpy.savez(p + '.npz', vectors=i.index.reconstruct_n(0, i.ntotal), ids=faiss.vector_to_array(i.id_map))";
const FAISS_IVF: &str = "import faiss, numpy; p = PATH; i = faiss.read_index(p); v = i.invlists; \
    ids = numpy.sort([v.get_single_id(n, at) for n in range(v.nlist) for at in range(v.list_size(n))]); \
    i.set_direct_map_type(faiss.DirectMap.Hashtable); numpy.savez(p + '.npz', vectors=i.reconstruct_batch(ids), ids=ids)";

/// A literal that means the same inside a shell's double quotes, too.
fn python_string(path: &Path) -> String {
    let mut literal = String::from("'");
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                _ if letter.is_alphanumeric() || " ./_-+=,:@~()".contains(letter) => literal.push(letter),
                '\0'..='\x7f' => literal += &format!("\\x{:02x}", u32::from(letter)),
                _ => literal += &format!("\\U{:08x}", u32::from(letter)),
            }
        }
        // Python keeps a name's bytes that are not UTF-8 as lone surrogates.
        literal.extend(chunk.invalid().iter().map(|byte| format!("\\udc{byte:02x}")));
    }
    literal + "'"
}
