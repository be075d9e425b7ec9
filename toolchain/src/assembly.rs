//! Carries the compiler's spill comments from assembly into the code object.

use wavetank_isa::object::SPILLS_SECTION;

use crate::language::Language;

/// A local label, which leaves no symbol behind and may repeat, also in a macro or `.rept`.
const LABEL: u32 = 7_357_001;

/// Adds the address of each spill and reload to [`SPILLS_SECTION`]. The assembler's messages still
/// give the original lines, under `name`.
pub(crate) fn mark_spills(assembly: &str, name: &str) -> String {
    let wrap_in_section = |directive: &str| {
        format!(".pushsection {SPILLS_SECTION},\"\",@progbits\n{directive}\n.popsection\n")
    };
    let format_line_marker =
        |line_number: usize| format!("# {line_number} \"{}\"\n", name.replace(['"', '\\'], "_"));

    // If the compiler wrote comments, an empty section records that there are no spills.
    let mut marked =
        if assembly.contains("; ScratchSize:") { wrap_in_section("") } else { String::new() };
    marked += &format_line_marker(1);
    let root_name = assembly.lines().find_map(|line| {
        FileDirective::parse(line).filter(|file| file.file_index == 0).map(|file| file.name)
    });
    for (index, line) in assembly.lines().enumerate() {
        if let Some(FileDirective { file_index: file_index @ 1.., directory, name, attributes }) =
            FileDirective::parse(line)
            && Some(name) == root_name
            && !directory.is_empty()
        {
            // The assembler drops a file with the name and checksum of file 0, and then rejects
            // each `.loc` in it. Clang writes such a file for `./kernel.cl`.
            marked += &format!(".file {file_index} \"{directory}/{name}\"{attributes}\n");
            continue;
        }
        if is_spill(line) {
            marked += &format!(
                "{LABEL}:\n{}{}",
                wrap_in_section(&format!(".quad {LABEL}b")),
                format_line_marker(index + 1)
            );
        }
        // On gfx11, LLVM 22 leaves this pseudo-instruction in some functions with several traps.
        let line = if line.trim() == "SIMULATED_TRAP" { "s_trap 2" } else { line };
        // LLVM versions spell the target differently, and the command line sets it anyway.
        let declares_target = Language::Assembly.find_declared_target(line).is_some();
        marked.extend([if declares_target { "" } else { line }, "\n"]);
    }
    marked
}

/// `.file INDEX "DIRECTORY" "NAME" ATTRIBUTES`, with its strings still escaped.
struct FileDirective<'a> {
    file_index: u32,
    directory: &'a str,
    name: &'a str,
    attributes: &'a str,
}

impl<'a> FileDirective<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let operands = line.trim_start().strip_prefix(".file")?.trim_start();
        let (file_index, rest) = operands.split_once(char::is_whitespace)?;
        let (directory, rest) = split_string_literal(rest)?;
        let (name, attributes) = split_string_literal(rest)?;
        Some(Self { file_index: file_index.parse().ok()?, directory, name, attributes })
    }
}

/// The contents of the string literal that `text` starts with, and the text after it.
fn split_string_literal(text: &str) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.trim_start().strip_prefix('"')?.split_once(|character| {
        let is_end = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_end
    })
}

/// LLVM writes "4-byte Folded Spill" or "16-byte Folded Reload", and in some cases no "Folded".
fn is_spill(line: &str) -> bool {
    let Some((instruction, comment)) = line.split_once(';') else { return false };
    let phrases = ["Folded Spill", "Folded Reload", "-byte Spill", "-byte Reload"];
    !instruction.trim().is_empty() && phrases.iter().any(|phrase| comment.contains(phrase))
}

/// The optimizer turns OpenCL's `printf` into a call of this function, after clang has linked the
/// device libraries.
pub(crate) fn lacks_printf_allocator(assembly: &str) -> bool {
    assembly.contains("__printf_alloc@") && !assembly.contains("__printf_alloc:")
}

/// From gfx10 the assembler assumes wave32 by default.
pub(crate) fn is_wave64(assembly: &str) -> bool {
    assembly
        .lines()
        .any(|line| line.split_whitespace().take(2).eq([".amdhsa_wavefront_size32", "0"]))
}
