//! Turning inline PTX into calls of its twins in `include/ptx.h`.
//!
//! Twins belong to instructions and not to the functions that wrap them, so a wrapper is checked as it is written.

use super::tokens::Tokens;

/// Replaces the `asm` statement at `at`, up to its semicolon.
pub fn rewrite(tokens: &mut Tokens, at: usize) {
    let Some(open) = tokens.find(at..at + 3, "(") else { return };
    let close = tokens.closing(open);
    let sections = tokens.split(open + 1..close, ":");
    let template: String = sections[0].clone().map(|at| tokens.get(at).trim_matches('"')).collect();
    let template = template.replace("\\n", " ").replace("\\t", " ");
    // Each operand is a constraint and an expression in brackets.
    let lists = sections.iter().skip(1).take(2).filter(|list| !list.is_empty());
    let operands = lists.flat_map(|list| tokens.split(list.clone(), ","));
    let operands: Vec<String> = operands.map(|operand| tokens.text(operand.start + 1..operand.end)).collect();

    // Braces around the whole give it a scope for its predicate, `p`.
    let scoped = template.strip_prefix("{ .reg .pred p;").and_then(|rest| rest.strip_suffix('}'));
    let instructions = scoped.unwrap_or(&template).split(';').map(str::trim).filter(|text| !text.is_empty());
    let calls = instructions.map(|instruction| call(instruction, &operands).ok_or(instruction));
    let code = match calls.collect::<Result<Vec<_>, _>>() {
        Ok(calls) if scoped.is_some() => format!("({{ bool wl_predicate; {}; }})", calls.join(", ")),
        Ok(calls) => format!("({})", calls.join(", ")),
        // An error only if a kernel uses it.
        Err(instruction) => {
            let message = format!("the emulator has no twin for the PTX `{instruction}`");
            format!("({{ __attribute__((error({message:?}))) void wl_no_twin_{at}(); wl_no_twin_{at}(); }})")
        }
    };
    if template.trim().is_empty() {
        // It only hides values from the optimiser, and x86 has another letter for a float's register.
        while let Some(constraint) = tokens.find(open..close, "\"+f\"") {
            tokens.set(constraint, "\"+x\"");
        }
    } else {
        tokens.take(at..close + 1);
        tokens.set(at, code);
    }
}

fn call(instruction: &str, operands: &[String]) -> Option<String> {
    let (opcode, arguments) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let argument = |text: &str| match text.strip_prefix('%') {
        Some(number) => operands.get(number.parse::<usize>().ok()?).cloned(),
        None if text == "p" => Some("wl_predicate".into()),
        None => text.parse::<u32>().ok().map(|number| number.to_string()),
    };
    let arguments = arguments.split([',', ' ', '[', ']', '{', '}']).filter(|text| !["", "_"].contains(text));
    let arguments: Vec<_> = arguments.map(argument).collect::<Option<_>>()?;
    match opcode {
        "wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8" => warpgroup_product("int", &arguments, &[]),
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16" => {
            warpgroup_product("float", &arguments, &["1", "1", "0", "0"])
        }
        "wgmma.wait_group.sync.aligned" => Some(format!("wl_ptx_wait_for_products<{}>()", arguments.first()?)),
        _ => Some(format!("{}({})", twin(opcode)?, arguments.join(", "))),
    }
}

/// After the tiles, an operand says whether to add to the sums. The twin neither negates nor transposes, so the rest must
/// be these `plain` ones.
fn warpgroup_product(sum: &str, arguments: &[String], plain: &[&str]) -> Option<String> {
    let ([first, .., last, a, b, adds], rest) = arguments.split_first_chunk::<67>()?;
    (rest == plain).then(|| format!("wl_ptx_multiply_tiles<{sum}>({first}, {last}, {a}, {b}, {adds})"))
}

fn twin(opcode: &str) -> Option<String> {
    let name = match opcode {
        "cvt.f32.f16" => "wl_ptx_half_to_float",
        "cvt.rn.f16x2.f32" => "wl_ptx_pack_halves",
        "prefetch.global.L2" => "wl_ptx_prefetch",
        "cp.async.ca.shared.global" | "cp.async.cg.shared.global" => "wl_ptx_copy_async",
        "cp.async.commit_group" => "wl_commit_copies",
        "cp.async.wait_group" => "wl_wait_for_copies",
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16" => "wl_ptx_load_matrices",
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32" => "wl_ptx_multiply<wl_multiply_bytes, int>",
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32" => "wl_ptx_multiply<wl_multiply_signed_bytes, int>",
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" => "wl_ptx_multiply<wl_multiply_halves, float>",
        "selp.u32" => "wl_ptx_select",
        "mbarrier.init.shared::cta.b64" => "wl_ptx_init_barrier",
        "mbarrier.arrive.shared::cta.b64" | "mbarrier.arrive.expect_tx.shared::cta.b64" => "wl_ptx_arrive",
        "mbarrier.try_wait.parity.shared::cta.b64" => "wl_ptx_try_wait",
        "cp.async.mbarrier.arrive.noinc.shared::cta.b64" => "wl_ptx_arrive_after_copies",
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" => "wl_ptx_copy_tile",
        "fence.proxy.async.shared::cta" => "wl_fence_async_proxy",
        "wgmma.fence.sync.aligned" => "wl_begin_products",
        "wgmma.commit_group.sync.aligned" => "wl_commit_products",
        "fence.acq_rel.gpu" | "fence.acq_rel.sys" => "__threadfence",
        "fence.acq_rel.cta" => "__threadfence_block",
        _ => return ordered_access(opcode),
    };
    Some(name.to_owned())
}

/// The twin of `ld` or `st` with an order and a scope.
fn ordered_access(opcode: &str) -> Option<String> {
    let parts: Vec<&str> = opcode.split('.').collect();
    let (kind, order, scope, space, word) = match parts[..] {
        [kind, order, scope, word] => (kind, order, scope, "0", word),
        [kind, order, scope, "global", word] => (kind, order, scope, "kWlGlobal", word),
        _ => return None,
    };
    let (name, order) = match (kind, order) {
        ("ld", "relaxed") => ("load", "0"),
        ("ld", "acquire") => ("load", "kWlAcquire"),
        ("st", "relaxed") => ("store", "0"),
        ("st", "release") => ("store", "kWlRelease"),
        _ => return None,
    };
    let scope = match scope {
        "cta" => "kWlBlockScope",
        "gpu" | "sys" => "0",
        _ => return None,
    };
    let bytes = match word {
        "u32" | "s32" | "b32" => 4,
        "u64" | "s64" | "b64" => 8,
        _ => return None,
    };
    Some(format!("wl_ptx_{name}<{order} | {scope} | {space}, {bytes}>"))
}

#[cfg(test)]
mod tests {
    use super::super::translate::translate;

    #[test]
    fn operands_reach_the_twin_in_the_instruction_s_order() {
        let code =
            translate(r#"asm volatile("st.release.cta.u32 [%1], %0;" ::"r"(f(a, b)), "l"(p) : "memory");"#, None);
        assert!(code.starts_with("(wl_ptx_store<kWlRelease | kWlBlockScope | 0, 4>((p), (f(a, b))))"), "{code}");
    }

    #[test]
    fn all_of_warpline_s_ptx_has_twins() {
        // The preprocessor would have removed the comments.
        let lines = warpline_kernels::common::PTX.text.lines().filter_map(|line| line.split("//").next());
        let code = translate(&lines.collect::<Vec<_>>().join("\n"), None);
        let code = code.replace(r#"asm("" :"#, "");
        assert!(code.contains("wl_ptx_") && !code.contains("no twin") && !code.contains("asm("), "{code}");
    }
}
