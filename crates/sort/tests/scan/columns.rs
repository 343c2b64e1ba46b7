//! Bitmaps, and columns with and without their types.

use warpline_sort::*;

use crate::common::{resources, seeded};
use crate::model::sized;

fn bytes(len: usize) -> Vec<u8> {
    seeded(len, 1).into_iter().map(|word| word as u8).collect()
}

#[test]
fn bits_from_any_offset_are_read_sliced_copied_and_unpacked_as_in_arrow() {
    let (res, bytes) = (resources(), bytes(sized(20_000, 140)));
    let on_device = Buffer::from_host(&res, &bytes).unwrap();
    for (offset, len) in [(0, 0), (7, 1), (7, 2), (0, 32), (1, 31), (13, 33), (8, 257), (3, 8 * bytes.len() - 3)] {
        let expected = Vec::from_iter(&arrow_buffer::BooleanBuffer::new(bytes.clone().into(), offset, len));
        let bits = Bitmap::new(on_device.view(), offset, len).unwrap();
        assert_eq!((bits.len(), bits.is_empty()), (len, len == 0));
        assert_eq!(bits.to_vec(&res).unwrap(), expected, "{len} bits from {offset}");
        assert_eq!(bits.slice(len / 3..len / 2).to_vec(&res).unwrap(), expected[len / 3..len / 2]);

        let copy = bits.to_buffer(&res).unwrap().bytes().to_vec(&res).unwrap();
        assert_eq!(copy.len(), len.div_ceil(8));
        assert_eq!(Vec::from_iter(&arrow_buffer::BooleanBuffer::new(copy.into(), 0, len)), expected);
        let unpacked: Vec<u8> = bytemuck::cast_vec(bits.unpack(&res).unwrap().to_vec(&res).unwrap());
        assert_eq!(unpacked, Vec::from_iter(expected.into_iter().map(u8::from)), "{len} bits from {offset}");
    }
}

#[test]
fn any_byte_but_zero_packs_as_a_set_bit() {
    let res = resources();
    for len in [0, 1, 31, 32, 33, 257, sized(100_003, 1003)] {
        let bytes = Vec::from_iter(bytes(len + 1).into_iter().map(|byte| byte & 0x82));
        let booleans = Buffer::<Bool>::from_host(&res, bytemuck::cast_slice(&bytes)).unwrap();
        let expected = Vec::from_iter(bytes[1..].iter().map(|&byte| byte != 0));
        for packed in [BitmapBuffer::pack(&res, booleans.slice(1..)), BitmapBuffer::from_host(&res, &expected)] {
            assert_eq!(packed.unwrap().view().to_vec(&res).unwrap(), expected, "{len} bits");
        }
    }
}

#[test]
fn a_bitmap_must_fit_its_bytes_and_its_column() {
    let res = resources();
    let bytes = Buffer::from_host(&res, &[0xffu8; 2]).unwrap();
    for (offset, len) in [(0, 17), (9, 8), (17, 0), (usize::MAX, 2)] {
        let message = Bitmap::new(bytes.view(), offset, len).unwrap_err().to_string();
        assert_eq!(message, format!("the bitmap has 2 bytes, too few for {len} bits from bit {offset} on"));
    }
    let three = BitmapBuffer::from_host(&res, &[true; 3]).unwrap();
    let error = Column::new(bytes.view(), Some(three.view())).unwrap_err();
    assert_eq!(error.to_string(), "validity has 3 elements, but needs 2");
    assert_eq!(ColumnBuffer::new(bytes, Some(three)).unwrap_err(), error);
}

#[test]
fn a_slice_of_a_slice_keeps_each_null_with_its_row() {
    let res = resources();
    let rows = Vec::from_iter((0..100i16).map(|row| (row % 3 != 1).then_some(row)));
    let column = ColumnBuffer::from_host(&res, &rows).unwrap();
    assert_eq!(column.view().slice(5..).slice(6..=70).to_vec(&res).unwrap(), rows[11..=75]);
    assert!(column.view().slice(100..).is_empty());
    let (values, _) = column.into_parts();
    assert_eq!(Column::from(&values).slice(..3).to_vec(&res).unwrap(), [Some(0), Some(0), Some(2)]);
}

#[test]
#[should_panic = "the range 2..4 does not fit in 3 rows"]
fn a_slice_past_the_end_panics_although_the_last_byte_has_room() {
    let _ = BitmapBuffer::from_host(&resources(), &[true; 3]).unwrap().view().slice(2..4);
}

#[test]
fn a_column_whose_type_is_erased_gives_back_only_that_type() {
    let res = resources();
    let rows = [Some(f16::ONE), None, Some(f16::MIN)];
    let erased = AnyColumnBuffer::from(ColumnBuffer::from_host(&res, &rows).unwrap());
    let view = AnyColumn::from(&erased);
    assert_eq!((view.element_type(), view.len()), (ElementType::F16, 3));
    assert_eq!(view.validity().unwrap().to_vec(&res).unwrap(), [true, false, true]);
    assert_eq!(view.typed::<f16>().unwrap().to_vec(&res).unwrap(), rows);
    assert_eq!(view.typed::<bf16>().unwrap_err().to_string(), "the column holds f16, not bf16");
    assert_eq!(erased.into_typed::<f16>().unwrap().view().to_vec(&res).unwrap(), rows);
    let words = AnyColumnBuffer::from(Buffer::from_host(&res, &[1u32]).unwrap());
    assert_eq!(words.into_typed::<i32>().unwrap_err().to_string(), "the column holds u32, not i32");
}
