use super::*;

/// Address bits from `first` up, as `x0 x1 x3^y3`.
fn spell(equation: &Equation, first: u32) -> String {
    let row = |bit| {
        let terms = equation.flips.iter().zip("xyzs".chars()).flat_map(|(flips, axis)| {
            (0..COORDINATE_BITS)
                .filter(move |&at| flips[at] >> bit & 1 != 0)
                .map(move |at| format!("{axis}{at}"))
        });
        terms.collect::<Vec<_>>().join("^")
    };
    (first..equation.bits).map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn render_targets_match_the_equation_measured_on_the_console() {
    let element = Element { guest: Guest::Ps5, bytes: 2, samples: 0, volume: false };
    let mut equation = Swizzle::new(27, false, false).unwrap().equation(element);
    // The measurement was of slice 0.
    equation.flips[2] = [0; COORDINATE_BITS];
    assert_eq!(spell(&equation, 2), "x0 x1 y0 y1 y2 x2 x3^y3 x4^y4 x6^y5 x5^y6 y3 x4 y6 x6");
}

#[test]
fn rb_plus_spreads_the_screen_over_its_packers() {
    let element = Element { guest: Guest::Navi21, bytes: 2, samples: 0, volume: false };
    let equation = Swizzle::new(27, false, false).unwrap().equation(element);
    assert_eq!(spell(&equation, 8), "x8^y4^y8 x4^y4^z3 x7^y5^z2 x5^y7^z1 x3 y3 x6^y7 x6^y6^z0");
    assert_eq!(
        spell(&Metadata::Htile.equation(element), 0),
        "x3 y3 x6 x7 y7 x8 x8^y4^y8 x4^y4^z1 x7^y5^z0 x5^y7 y8 x9 y9 x6^y6"
    );
}

#[test]
fn every_equation_fills_its_block_exactly_once() {
    let shapes = [(false, 0), (false, 1), (false, 2), (false, 3), (true, 0)];
    for (guest, (volume, samples)) in
        Guest::ALL.into_iter().flat_map(|guest| shapes.map(|shape| (guest, shape)))
    {
        for (swizzle, bytes) in (0..32)
            .filter_map(|mode| Swizzle::new(mode, volume, samples > 0))
            .flat_map(|swizzle| (0..5).map(move |bytes| (swizzle, bytes)))
        {
            let element = Element { guest, bytes, samples, volume };
            let equation = swizzle.equation(element);
            let counts = [equation.block[0], equation.block[1], equation.block[2], samples];
            let flips: Vec<u16> = equation
                .flips
                .iter()
                .zip(counts)
                .flat_map(|(flips, count)| &flips[..count as usize])
                .copied()
                .collect();
            let mut pool = bits::Pool::new([16, 0, 0], 0);
            let independent =
                flips.iter().all(|&flip| flip.trailing_zeros() >= bytes && pool.take(flip.into()));
            assert!(independent && flips.len() as u32 == equation.bits - bytes, "{swizzle:?} {element:?}");
        }
    }
}
