//! A small operation with both back ends, written as the crates above write theirs.

use warpline_device::{
    Backend, Buffer, Device, Error, Grid, In, Kernel, Out, Resources, Result, Source, View, compile, kernel_params,
};

kernel_params! {
    /// The narrow field first makes the struct need padding.
    struct ReverseParams<'a> {
        add: u8,
        values: In<'a, u32>,
        out: Out<'a, u32>,
        len: u32,
        tile: u32,
    }
}

static SOURCE: Source = Source {
    path: "reverse.cu",
    text: r#"
// Reverses each tile, by way of shared memory, and maps x to FACTOR * x + add.
extern "C" __global__ void reverse(const ReverseParams p) {
  extern __shared__ u32 tile[];
  const u32 first = blockIdx.x * p.tile;
  const u32 len = p.len - first < p.tile ? p.len - first : p.tile;
  for (u32 i = threadIdx.x; i < len; i += blockDim.x) tile[i] = p.values[first + i];
  __syncthreads();
  for (u32 i = threadIdx.x; i < len; i += blockDim.x) p.out[first + i] = FACTOR * tile[len - 1 - i] + p.add;
}"#,
    includes: &[],
};

static REVERSE: Kernel<ReverseParams<'static>> =
    Kernel::new(&SOURCE, "reverse").with_variants(&[&[("FACTOR", "1")], &[("FACTOR", "2")]]);

fn reverse_tiles(res: &Resources, values: View<u32>, tile: usize, factor: u32) -> Result<Buffer<u32>> {
    // SAFETY: Each back end writes every element.
    let mut out = unsafe { Buffer::unwritten(res, values.len()) }?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            for (out, values) in out.host_mut(cpu)?.chunks_mut(tile).zip(values.host(cpu)?.chunks(tile)) {
                out.iter_mut().zip(values.iter().rev()).for_each(|(out, value)| *out = factor * value + 7);
            }
        }
        Backend::Cuda(gpu) => {
            let grid = Grid::covering(values.len(), tile, 64).shared(tile * size_of::<u32>());
            let (len, tile) = (values.len() as u32, tile as u32);
            let params = ReverseParams { add: 7, values: values.read(gpu)?, out: out.write(gpu)?, len, tile };
            // SAFETY: Both buffers hold `len` elements, and shared memory holds one tile.
            unsafe { gpu.launch(&REVERSE, factor as usize - 1, grid, params) }?;
        }
    }
    Ok(out)
}

#[test]
fn threads_launch_one_kernel_with_different_shared_memory() {
    let device = Device::from_env().unwrap();
    let check = |tile: usize, factor: u32| {
        let res = Resources::new(&device).unwrap();
        for len in [0, 1, tile, tile + 1] {
            let values: Vec<u32> = (0..=len as u32).collect();
            let buffer = Buffer::from_host(&res, &values).unwrap();
            let found = reverse_tiles(&res, buffer.slice(1..), tile, factor).unwrap().to_vec(&res).unwrap();
            let expected = values[1..].chunks(tile).flat_map(|tile| tile.iter().rev()).map(|value| factor * value + 7);
            assert!(expected.eq(found), "len={len} tile={tile} factor={factor}");
        }
    };
    std::thread::scope(|scope| {
        // 20,000 words are more than the 48 KiB that a kernel may have until its limit is raised.
        for (tile, factor) in [(100, 1), (100, 2), (20_000, 1), (20_000, 2)] {
            scope.spawn(move || check(tile, factor));
        }
    });
}

#[test]
fn compiling_bad_source_names_its_line_or_the_missing_compiler() {
    static BAD_SOURCE: Source = Source { path: "bad.cu", text: "\n\nint x = no_such_name;\n", includes: &[] };
    static BAD: Kernel<ReverseParams<'static>> = Kernel::new(&BAD_SOURCE, "bad");
    match compile(&BAD, 0, 90, None).unwrap_err() {
        Error::Compile { kernel, log, .. } => {
            let names_the_line = log.contains("bad.cu(3)") || log.contains("bad.cu:3");
            assert!(kernel == "bad" && names_the_line && log.contains("no_such_name"), "{log}");
            assert!(!compile(&REVERSE, 1, 90, None).unwrap().cubin.is_empty());
            assert!(matches!(compile(&REVERSE, 1, 7, None), Err(Error::UnknownArchitecture { arch: 7, .. })));
        }
        missing => assert!(missing.to_string().contains("pip install nvidia-cuda-nvrtc"), "{missing}"),
    }
}
