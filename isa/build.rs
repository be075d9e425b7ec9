//! Expands the rows in `table/` into the `Op` enum and its specs. See `docs/instruction-table.md`.
//!
//! This only translates each row to Rust syntax. The compiler then rejects any word that names no
//! variant or flag.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use heck::ToUpperCamelCase;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=table");
    let mut files = Vec::new();
    for entry in fs::read_dir("table")? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    files.sort();

    let (mut names, mut specs) = (Vec::new(), Vec::new());
    for path in files {
        for (line_number, line) in (1..).zip(fs::read_to_string(&path)?.lines()) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (name, spec) = expand_row(line)
                .map_err(|error| format!("{}:{line_number}: {error}", path.display()))?;
            names.push(name);
            specs.push(spec);
        }
    }
    let code = format!("instructions! {{ [{}]\n[{}] }}", names.join(",\n"), specs.join(",\n"));
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("table.rs"), code)?)
}

fn expand_row(line: &str) -> Result<(String, String)> {
    let columns: Vec<_> = line.split('|').map(str::trim).collect();
    let [name, operands, effect_words, sched_class, flag_words, opcode_words, aliases @ ..] =
        &columns[..]
    else {
        return Err(
            "expected: name | operands | effect | sched class | flags | opcodes | aliases".into()
        );
    };
    let (immediates, operands): (Vec<_>, Vec<_>) =
        operands.split_whitespace().partition(|word| word.starts_with("imm:"));
    let immediate =
        immediates.first().map(|word| format_variant("Immediate", &word["imm:".len()..]));
    let mut flags = Words(flag_words.split_whitespace().collect());
    let arithmetic = flags.take_value("arithmetic").map(|word| format_variant("Arithmetic", word));
    let spec = format!(
        "InstructionDesc {{ name: {name:?}, operands: {}, immediate: {}, effect: {}, sched_class: {}, \
         flags: {}, arithmetic: {}, opcodes: {}, aliases: {} }}.with_implied_flags()",
        format_slice(operands.into_iter().map(expand_operand))?,
        format_option(immediate),
        expand_effect(effect_words)?,
        format_variant("SchedClass", sched_class),
        expand_flags(&flags.0),
        format_option(arithmetic),
        expand_opcodes(opcode_words)?,
        format_slice(
            aliases.iter().flat_map(|column| column.split_whitespace()).map(expand_alias)
        )?,
    );
    Ok((name.to_string(), spec))
}

/// `reads_scc writes_scc`
fn expand_flags(words: &[&str]) -> String {
    let append_flag = |code, word: &&str| format!("{code}.union(Flags::{})", word.to_uppercase());
    words.iter().fold("Flags::empty()".to_string(), append_flag)
}

/// `src2:f32=dst`
fn expand_operand(word: &str) -> Result<String> {
    let (role_name, rest) = split_word(word, ':')?;
    let (ty, constraint) = rest.split_once('=').unwrap_or((rest, "any"));
    let constraint = match constraint {
        "dst" | "data0" => format!("OperandConstraint::SameAs({})", expand_role(constraint)),
        _ => format_variant("OperandConstraint", constraint),
    };
    let ty = match ty.strip_prefix('x') {
        Some(dword_count) => format!("Type::Dwords({dword_count})"),
        None => format_variant("Type", ty),
    };
    Ok(format!(
        "OperandSpec {{ role: {}, ty: {ty}, constraint: {constraint} }}",
        expand_role(role_name)
    ))
}

fn expand_role(word: &str) -> String {
    match word {
        "carry" => "Role::CarryOut".into(),
        "offset" => "Role::ScalarOffset".into(),
        _ => format_variant("Role", word),
    }
}

/// `load lds bytes=1 signed half=high`
fn expand_effect(column: &str) -> Result<String> {
    let mut words = Words(column.split_whitespace().collect());
    let kind = words.take_first()?;
    let effect = match kind {
        "scalar" | "vector" | "hint" | "graphics" => format_variant("Effect", kind),
        "control" => format!("Effect::Control({})", format_variant("Control", words.take_first()?)),
        "branch" => {
            let condition = format_variant("BranchCondition", words.take_first()?);
            format!("Effect::Control(Control::Branch({condition}))")
        }
        "compare" => format!(
            "Effect::Compare {{ condition: {}, result: {} }}",
            expand_condition(words.take_first()?)?,
            format_variant("CompareResult", words.take_required("to")?),
        ),
        "matrix" => format!(
            "Effect::Matrix(Matrix {{ m: {}, n: {}, k: {}, blocks: {}, a: {}, b: {}, \
             accumulator: {}, sparse: {} }})",
            words.take_required("m")?,
            words.take_required("n")?,
            words.take_required("k")?,
            words.take_value("blocks").unwrap_or("1"),
            format_variant("Element", words.take_required("a")?),
            format_variant("Element", words.take_required("b")?),
            format_variant("Element", words.take_required("accumulator")?),
            words.take_flag("sparse"),
        ),
        _ => format!(
            "Effect::Memory {{ space: {}, access: {} }}",
            format_variant("Space", words.take_first()?),
            expand_access(kind, &mut words)?,
        ),
    };
    match words.0.first() {
        Some(unused) => Err(format!("`{unused}` is not valid in a `{kind}` effect").into()),
        None => Ok(effect),
    }
}

/// `lt,eq`
fn expand_condition(word: &str) -> Result<String> {
    const OUTCOMES: [&str; 4] = ["lt", "eq", "gt", "nan"];
    if word == "class" {
        return Ok("Condition::Class".into());
    }
    if word != "never" && !word.split(',').all(|outcome| OUTCOMES.contains(&outcome)) {
        return Err(format!("unknown condition `{word}`").into());
    }
    let [lt, eq, gt, nan] = OUTCOMES.map(|outcome| word.contains(outcome));
    Ok(format!("Condition::Order {{ less: {lt}, equal: {eq}, greater: {gt}, unordered: {nan} }}"))
}

fn expand_access(kind: &str, words: &mut Words) -> Result<String> {
    let name = format_variant("Access", kind);
    Ok(match kind {
        "load" | "store" => format!(
            "{name}(Transfer {{ bytes: {}, signed: {}, half: {}, addressing: {} }})",
            words.take_required("bytes")?,
            words.take_flag("signed"),
            expand_half(words),
            expand_addressing(words),
        ),
        "load_format" | "store_format" => format!(
            "{name} {{ components: {}, half: {}, typed: {} }}",
            words.take_required("components")?,
            expand_half(words),
            words.take_flag("typed"),
        ),
        "atomic" => format!(
            "{name} {{ op: {}, ty: {}, addressing: {} }}",
            format_variant("AtomicOp", words.take_first()?),
            format_variant("Type", words.take_required("type")?),
            expand_addressing(words),
        ),
        "memory" => format_variant("Access", words.take_first()?),
        _ => return Err(format!("unknown effect `{kind}`").into()),
    })
}

fn expand_half(words: &mut Words) -> String {
    format_option(words.take_value("half").map(|half| format_variant("Half", half)))
}

fn expand_addressing(words: &mut Words) -> String {
    match words.take_value("pair") {
        Some(stride) => format!("Addressing::Pair {{ stride: {stride} }}"),
        None if words.take_flag("add_tid") => "Addressing::AddTid".into(),
        None => "Addressing::Plain".into(),
    }
}

/// `vop2 gfx8-gfx9=0x01 gfx10+=0x03 vopd gfx11+=0x04`
fn expand_opcodes(column: &str) -> Result<String> {
    let mut form = None;
    let mut entries = Vec::new();
    for word in column.split_whitespace() {
        let Some((range, value)) = word.split_once('=') else {
            form = Some(word);
            continue;
        };
        let form = form.ok_or("an opcode needs an encoding before it")?;
        entries.push(Ok(format!(
            "Opcode {{ sets: {}, encoding: {}, value: {value}, has_vop3_form: {} }}",
            expand_sets(range),
            format_variant("Encoding", form.trim_end_matches("_only")),
            matches!(form, "vop1" | "vop2" | "vopc"),
        )));
    }
    format_slice(entries.into_iter())
}

/// `gfx10+=v_add_nc_u32`
fn expand_alias(word: &str) -> Result<String> {
    let (range, name) = split_word(word, '=')?;
    Ok(format!("Alias {{ sets: {}, name: {name:?} }}", expand_sets(range)))
}

/// `gfx8-gfx90a,gfx11+`
fn expand_sets(ranges: &str) -> String {
    let expand_name = |name: &str| match name {
        "gfx8" | "gfx9" | "gfx10" | "gfx11" | "gfx12" => {
            format!("InstructionSetMask::from_generation({})", format_variant("Generation", name))
        }
        _ => format!("InstructionSetMask::from_set({})", format_variant("InstructionSet", name)),
    };
    let expand_range = |range: &str| match (range.strip_suffix('+'), range.split_once('-')) {
        (Some(first), _) => format!(".union({}.since())", expand_name(first)),
        (_, Some((first, last))) => {
            format!(".union({}.range_inclusive({}))", expand_name(first), expand_name(last))
        }
        _ => format!(".union({})", expand_name(range)),
    };
    format!("InstructionSetMask::NONE{}", ranges.split(',').map(expand_range).collect::<String>())
}

/// The unparsed words and `key=value` pairs of a column. Each method removes one.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn take_first(&mut self) -> Result<&'a str> {
        Ok(self.take_matching(Some).ok_or("the effect is incomplete")?)
    }

    fn take_flag(&mut self, flag: &str) -> bool {
        self.take_matching(|word| (word == flag).then_some(word)).is_some()
    }

    fn take_value(&mut self, key: &str) -> Option<&'a str> {
        self.take_matching(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn take_required(&mut self, key: &str) -> Result<&'a str> {
        Ok(self.take_value(key).ok_or(format!("the effect needs `{key}=`"))?)
    }

    fn take_matching(&mut self, parse: impl Fn(&'a str) -> Option<&'a str>) -> Option<&'a str> {
        let index = self.0.iter().position(|word| parse(word).is_some())?;
        parse(self.0.remove(index))
    }
}

fn split_word(word: &str, separator: char) -> Result<(&str, &str)> {
    Ok(word.split_once(separator).ok_or(format!("`{word}` needs a `{separator}`"))?)
}

/// `format_variant("SchedClass", "vector_wide")` is `SchedClass::VectorWide`.
fn format_variant(enumeration: &str, word: &str) -> String {
    format!("{enumeration}::{}", word.to_upper_camel_case())
}

fn format_option(value: Option<String>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}

fn format_slice(items: impl Iterator<Item = Result<String>>) -> Result<String> {
    Ok(format!("&[{}]", items.collect::<Result<Vec<_>>>()?.join(", ")))
}
