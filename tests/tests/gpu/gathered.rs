//! Runs of draws of culling programs, which share their dispatches and their host draws.

use puck_command_processor::IndexType;
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, NGG_PROLOGUE, Shape, TexelFormat, Vertex, rectangle};

use crate::primitive_shaders::USE_LDS;

const SIDE: u32 = 64;

/// The cells of the mesh, each a pixel of two triangles.
const COLUMNS: u32 = 20;
const CELLS: u32 = 7 * COLUMNS;

/// Each instance lies this many pixels further right.
const STEP: u32 = 3;

/// Culls every fourth cell. The mesh moves by s12 and s13 pixels, and has the value s14, plus its instance.
fn program(machine: &mut Machine, change: &str) -> GuestAddress {
    machine.program(&format!(
        "s_mov_MASK EXEC, -1
        v_and_b32 v10, 6, v2
        v_cmp_eq_u32 VCC, 6, v10
        v_cndmask_b32 v10, 0, 1, VCC
        v_lshl_or_b32 v0, v10, 31, v0
        {NGG_PROLOGUE}
        buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
        v_mad_u32_u24 v15, v8, {STEP}, s12
        v_cvt_f32_u32 v15, v15
        v_cvt_f32_u32 v16, s13
        v_add_nc_u32 v14, s14, v8
        v_cvt_f32_u32 v14, v14
        s_waitcnt vmcnt(0)
        v_add_f32 v10, v10, v15
        v_add_f32 v11, v11, v16
        v_fma_f32 v10, v10, 0x3d000000, -1.0
        v_fma_f32 v11, v11, 0x3d000000, -1.0
        {change}{USE_LDS}
        exp pos0 v10, v11, v12, v13 done
        exp param0 v14, v14, v14, v14"
    ))
}

/// A target, the mesh, and the picture that the draws so far should leave.
struct Scene {
    machine: Machine,
    vertices: [u32; 4],
    /// With all vertices shared, and with none.
    lists: [Buffer; 2],
    picture: Vec<f32>,
}

impl Scene {
    fn new(mut machine: Machine) -> Self {
        let cell = |cell| rectangle(cell % COLUMNS..cell % COLUMNS + 1, cell / COLUMNS..cell / COLUMNS + 1);
        let in_pixels = |Vertex { position: [x, y, z, w], color }| Vertex {
            position: [4.0 * x + 4.0, 4.0 * y + 4.0, z, w],
            color,
        };
        let vertices: Vec<_> = (0..CELLS).flat_map(cell).map(in_pixels).collect();
        let first = |own: &Vertex| vertices.iter().position(|it| it.position == own.position).unwrap() as u16;
        let lists = [vertices.iter().map(first).collect::<Vec<_>>(), (0..6 * CELLS as u16).collect()];
        let lists = lists.map(|list| machine.buffer(&list));
        let vertices =
            machine.buffer(&vertices).records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT);
        machine.vertex_shader(&[], "");
        machine.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(7).with_es_vgpr_comp_cnt(3).with_lds_size(1));
        Self { machine, vertices, lists, picture: vec![0.0; (SIDE * SIDE) as usize] }
    }

    /// Draws the first `cells` with one of the lists, or else without indices. The shaders make `shade` of the value.
    fn draw(&mut self, number: u32, (cells, instances, list): (u32, u32, usize), shade: impl Fn(f32) -> f32) {
        let (x, y, value) = (number * 7 % 38, number * 11 % 57, 10 * (number + 1));
        self.machine
            .user_data(UserData::Gs, &[&self.vertices[..], &[x, y, value]].concat())
            .instances(instances);
        match self.lists.get(list) {
            Some(list) => self.machine.draw_indexed(list.address, IndexType::U16, 6 * cells),
            None => self.machine.draw(6 * cells),
        };
        for (instance, cell) in (0..instances).flat_map(|it| (0..cells).map(move |cell| (it, cell))) {
            let pixel = (y + cell / COLUMNS) * SIDE + x + STEP * instance + cell % COLUMNS;
            if cell % 4 != 3 {
                self.picture[pixel as usize] = shade((value + instance) as f32);
            }
        }
    }
}

#[test]
fn each_draw_keeps_its_parameters_its_state_and_its_place() {
    const DRAWS: u32 = 150;
    let pixel_shader = "
        v_interp_mov_f32 v2, p0, attr0.x
        v_add_f32 v2, s0, v2
        exp mrt0 v2, v2, v2, v2 done vm";
    for machine in Machine::variants().take(2) {
        let mut scene = Scene::new(machine);
        let target = scene.machine.color_target(Shape { width: SIDE, height: SIDE, ..Shape::COLOR });
        scene
            .machine
            .pixel_shader(SpiPsInputEna(0), &[0], pixel_shader)
            .set(SpiPsInputCntl(0).with_flat_shade(true));
        let programs = ["", "v_sub_f32 v14, 0, v14\n"].map(|change| program(&mut scene.machine, change));
        for number in 0..DRAWS {
            let (which, added) = (number / 12 % 2, (number / 4 % 4) as f32 / 4.0);
            if number % 12 == 0 {
                scene.machine.set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, programs[which as usize]);
            }
            if number % 4 == 0 {
                scene.machine.user_data(UserData::Ps, &[added.to_bits()]);
            }
            // Some are too small to be gathered, and come between those that are.
            let cells = if number % 17 == 5 { 2 } else { CELLS - number * 13 % 100 };
            let size = (cells, 1 + number % 5 / 2, number as usize % 3);
            scene.draw(number, size, |value| added + if which == 0 { value } else { -value });
        }
        let report = scene.machine.run();
        assert!(report.waits == 0 && report.passes < 16, "{report:#?}");
        scene.machine.expect(&target, |at| [scene.picture[(at.y * SIDE + at.x) as usize]; 4]);
    }
}

#[test]
fn a_draw_takes_the_indices_that_were_written_before_it_and_not_after() {
    let mut scene = Scene::new(Machine::new());
    let target = scene.machine.color_target(Shape { width: SIDE, height: SIDE, ..Shape::COLOR });
    let (address, [list, whole]) = (program(&mut scene.machine, ""), scene.lists);
    scene.machine.flat_pixel_shader().set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, address);
    for round in 0..3 {
        scene.machine.barrier().copy(list.address, whole.address, list.size).barrier();
        (0..4).for_each(|draw| scene.draw(5 * round + draw, (CELLS, 1, 0), |value| value));
        // With all indices zero, nothing is drawn.
        let (zeroes, picture) = (scene.machine.allocate(list.size.into()), scene.picture.clone());
        scene.machine.barrier().copy(list.address, zeroes, list.size).barrier();
        scene.draw(5 * round + 4, (CELLS, 1, 0), |value| value);
        scene.picture = picture;
    }
    scene.machine.run();
    scene.machine.expect(&target, |at| [scene.picture[(at.y * SIDE + at.x) as usize]; 4]);
}
