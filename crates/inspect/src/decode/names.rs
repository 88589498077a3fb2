//! What the values of registers' fields are called. Where Vulkan has the same thing, it has Vulkan's name.

/// Names by value, from 0, with `-` for a value that has none.
pub(crate) type Names = &'static str;

const FACTORS: Names = "ZERO ONE SRC_COLOR ONE_MINUS_SRC_COLOR SRC_ALPHA ONE_MINUS_SRC_ALPHA DST_ALPHA \
    ONE_MINUS_DST_ALPHA DST_COLOR ONE_MINUS_DST_COLOR SRC_ALPHA_SATURATE BOTH_SRC_ALPHA BOTH_INV_SRC_ALPHA \
    CONSTANT_COLOR ONE_MINUS_CONSTANT_COLOR SRC1_COLOR ONE_MINUS_SRC1_COLOR SRC1_ALPHA ONE_MINUS_SRC1_ALPHA \
    CONSTANT_ALPHA ONE_MINUS_CONSTANT_ALPHA";
pub(crate) const COMPARISONS: Names =
    "NEVER LESS EQUAL LESS_OR_EQUAL GREATER NOT_EQUAL GREATER_OR_EQUAL ALWAYS";
const STENCIL_OPERATIONS: Names = "KEEP ZERO ONES REPLACE_TEST REPLACE_OP ADD_CLAMP SUB_CLAMP INVERT ADD_WRAP \
    SUB_WRAP AND OR XOR NAND NOR XNOR";
const EXPORTS: Names =
    "ZERO 32_R 32_GR 32_AR FP16_ABGR UNORM16_ABGR SNORM16_ABGR UINT16_ABGR SINT16_ABGR 32_ABGR";
const COLOR_FORMATS: Names = "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 \
    16_16_16_16 - 32_32_32_32 - 5_6_5 1_5_5_5 5_5_5_1 4_4_4_4 8_24 24_8 X24_8_32_FLOAT - 5_9_9_9";
pub(crate) const SWIZZLES: Names = "LINEAR 256B_S 256B_D 256B_R 4KB_Z 4KB_S 4KB_D 4KB_R 64KB_Z 64KB_S 64KB_D \
    64KB_R - - - - 64KB_Z_T 64KB_S_T 64KB_D_T 64KB_R_T 4KB_Z_X 4KB_S_X 4KB_D_X 4KB_R_X 64KB_Z_X 64KB_S_X \
    64KB_D_X 64KB_R_X";
const TOPOLOGIES: Names = "NONE POINT_LIST LINE_LIST LINE_STRIP TRIANGLE_LIST TRIANGLE_FAN TRIANGLE_STRIP - - \
    PATCH LINE_LIST_ADJ LINE_STRIP_ADJ TRIANGLE_LIST_ADJ TRIANGLE_STRIP_ADJ - - - RECT_LIST LINE_LOOP QUAD_LIST \
    QUAD_STRIP POLYGON";
const COLOR_MODES: Names =
    "DISABLE NORMAL ELIMINATE_FAST_CLEAR RESOLVE DECOMPRESS FMASK_DECOMPRESS DCC_DECOMPRESS";

/// A register, a part of the names of some of its fields, and the names of their values.
const TABLE: &[(&str, &str, Names)] = &[
    ("CB_BLEND_CONTROL", "srcblend", FACTORS),
    ("CB_BLEND_CONTROL", "destblend", FACTORS),
    ("CB_BLEND_CONTROL", "comb_fcn", "ADD SUBTRACT MIN MAX REVERSE_SUBTRACT"),
    ("CB_COLOR_ATTRIB3", "sw_mode", SWIZZLES),
    ("CB_COLOR_CONTROL", "mode", COLOR_MODES),
    ("CB_COLOR_INFO", "comp_swap", "STD ALT STD_REV ALT_REV"),
    ("CB_COLOR_INFO", "format", COLOR_FORMATS),
    ("CB_COLOR_INFO", "number_type", "UNORM SNORM USCALED SSCALED UINT SINT SRGB FLOAT"),
    ("DB_DEPTH_CONTROL", "func", COMPARISONS),
    ("DB_SHADER_CONTROL", "z_order", "LATE_Z EARLY_Z_THEN_LATE_Z RE_Z EARLY_Z_THEN_RE_Z"),
    ("DB_STENCIL_CONTROL", "stencil", STENCIL_OPERATIONS),
    ("DB_STENCIL_INFO", "sw_mode", SWIZZLES),
    ("DB_Z_INFO", "format", "INVALID 16 24 32_FLOAT"),
    ("DB_Z_INFO", "sw_mode", SWIZZLES),
    ("PA_SU_SC_MODE_CNTL", "face", "COUNTER_CLOCKWISE CLOCKWISE"),
    ("PA_SU_SC_MODE_CNTL", "ptype", "POINT LINE FILL"),
    ("SPI_SHADER_COL_FORMAT", "export_format", EXPORTS),
    ("SPI_SHADER_Z_FORMAT", "export_format", EXPORTS),
    ("VGT_GS_OUT_PRIM_TYPE", "outprim_type", "POINT_LIST LINE_STRIP TRIANGLE_STRIP RECT_LIST"),
    ("VGT_INDEX_TYPE", "index_type", "U16 U32 U8"),
    ("VGT_PRIMITIVE_TYPE", "prim_type", TOPOLOGIES),
];

pub(crate) fn of_field(register: &str, field: &str) -> Option<Names> {
    TABLE.iter().find(|row| row.0 == register && field.contains(row.1)).map(|row| row.2)
}

/// The name of `value`, or else its number.
pub(crate) fn name(names: Names, value: u32) -> String {
    let known = names.split(' ').nth(value as usize).filter(|&name| name != "-");
    known.map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use puck_hardware::registers::elements;

    #[test]
    fn every_row_names_fields_that_exist() {
        for (register, part, _) in super::TABLE {
            let row = elements().find(|element| element.row.name == *register).expect(register).row;
            assert!(row.fields.iter().any(|field| field.name.contains(part)), "{register}.{part}");
        }
    }
}
