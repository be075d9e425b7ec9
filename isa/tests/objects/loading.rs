//! Layout and relocation, of linked and relocatable objects alike.

use wavetank_isa::object::{CodeObject, Error, Image};

use crate::clang;

const REGISTERS: &str = ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 8";
const BASE: u64 = 0x7f12_ffff_0000;

fn read_dword(image: &Image, address: u64) -> u64 {
    u32::from_le_bytes(*image.bytes[address as usize..].first_chunk().unwrap()).into()
}

fn read_qword(image: &Image, address: u64) -> u64 {
    read_dword(image, address) | read_dword(image, address + 4) << 32
}

#[test]
#[ignore = "needs LLVM 22"]
fn relocations_resolve_at_any_base_address() {
    let format_address_code = |symbol: &str| {
        format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {symbol}@lo+4\ns_addc_u32 s1, s1, {symbol}@hi+12\n"
        )
    };
    let data = ".data\n.globl answer\npointers: .quad answer, zeros+8, k\n.type answer,@object\n.size answer,4\nanswer: .long 42\n.bss\nzeros: .zero 4096";
    let code = format!(
        "{}{}s_endpgm\n{data}",
        format_address_code("pointers@rel32"),
        format_address_code("answer@gotpcrel32")
    );
    for flags in ["-mcpu=gfx900", "-mcpu=gfx900 -c"] {
        let file = clang::assemble(flags, &code, REGISTERS);
        let object = CodeObject::parse(&file).unwrap();
        let (kernel, image) = (&object.kernels()[0], object.load_image(BASE).unwrap());
        let compute_address = |getpc: u64| {
            (getpc + 4)
                .wrapping_add(read_dword(&image, getpc + 8) | read_dword(&image, getpc + 16) << 32)
        };
        let read_pointer = |pointer| read_qword(&image, pointer) - BASE;

        let (pointers, got_slot) =
            (compute_address(kernel.entry), compute_address(kernel.entry + 20));
        assert_eq!(
            [read_pointer(pointers), read_pointer(got_slot)]
                .map(|address| read_dword(&image, address)),
            [42, 42],
            "{flags}"
        );
        assert_eq!(
            image.bytes[read_pointer(pointers + 8) as usize..][..4088],
            [0; 4088],
            "{flags}"
        );
        assert_eq!(read_pointer(pointers + 16), kernel.entry, "{flags}");
        assert_eq!(
            kernel
                .descriptor_address
                .wrapping_add(read_qword(&image, kernel.descriptor_address + 16)),
            kernel.entry,
            "{flags}"
        );
        let variable = object.find_variable("answer").unwrap();
        assert_eq!(variable, read_pointer(pointers)..read_pointer(pointers) + 4, "{flags}");
        assert_eq!(object.find_variable("k"), None, "{flags}");
        assert!(image.code[0].contains(&kernel.entry), "{flags}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn loader_rejects_undefined_symbols_and_oversized_images() {
    let error = |code| {
        let file = clang::assemble("-mcpu=gfx900 -c", code, REGISTERS);
        CodeObject::parse(&file).unwrap().load_image(BASE).unwrap_err()
    };
    assert!(
        matches!(error("s_add_u32 s0, s0, _Z4helpi@rel32@lo"), Error::UndefinedSymbol(name) if name == "help(int)")
    );
    assert!(matches!(error("s_endpgm\n.bss\n.zero 0x10000000000"), Error::TooLarge { .. }));
}

#[test]
#[ignore = "needs LLVM 22"]
fn addresses_have_source_lines_in_every_version() {
    let source = "kernel void first(global int *p) { *p = 1; }\n\nkernel void second(global int *p) { *p = 2; }";
    for (version, link) in [(4, ""), (5, "-c"), (6, "-c -ffunction-sections")] {
        let file = clang::build(
            source,
            &format!("-xcl -mcpu=gfx1030 -g -mcode-object-version={version} {link}"),
        )
        .file;
        let object = CodeObject::parse(&file).unwrap();
        let lines = object.read_source_lines().unwrap();
        let first_lines: Vec<_> = object
            .kernels()
            .iter()
            .map(|kernel| (&*kernel.name, lines.find_line(kernel.entry).unwrap().line))
            .collect();
        assert_eq!((object.version, first_lines), (version, vec![("first", 1), ("second", 3)]));
    }
}
