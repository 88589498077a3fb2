//! The CPU time from a draw's packets to its recorded commands, beside that of recording it natively.

mod programs;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use puck_command_processor::{Backend, Commands, Processor, Progress, Queue};
use puck_gpu::{Guest, GuestAddress, HostMemory};
use puck_hardware::registers::*;
use puck_vulkan::{NativeDraws, Options, Vulkan};

use super::{Bench, Row, Unit, WARM_UP, median};

/// The draws of one measurement. They fit in one batch, so that no time of the GPU's counts.
const DRAWS: u32 = 4000;

/// What changes between draws, and after how many draws the pipeline does.
const CASES: [(&str, u32); 3] = [("never", u32::MAX), ("every 16 draws", 16), ("every draw", 1)];

const BASE: u64 = 0x10_0000;
const SIZE: u64 = 0x10_0000;
const TARGET: GuestAddress = GuestAddress::new(BASE);
const VERTICES: GuestAddress = GuestAddress::new(BASE + 0x1_0000);
const PROGRAMS: GuestAddress = GuestAddress::new(BASE + 0x2_0000);
const PROGRAM_BYTES: u64 = 0x100;
const PACKETS: GuestAddress = GuestAddress::new(BASE + 0x3_0000);

/// Every draw has 64 bytes of new user data, or of push constants.
pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let (options, samples) = (&bench.host(), bench.samples);
    let (mut rig, mut native) = (Rig::new(options)?, NativeDraws::new(options)?);
    let row = |(pipeline_changes, period)| {
        let (commands, mut times) = (draws(period), [Vec::new(), Vec::new()]);
        for _ in 0..WARM_UP.saturating_add(samples) {
            times[0].push(rig.time(&commands)?);
            times[1].push(native.time(DRAWS, period)?);
        }
        rig.check(colour(DRAWS - 1)[((DRAWS - 1) / period % 2) as usize])?;
        let [puck, native] =
            times.map(|times| median(times[WARM_UP as usize..].to_vec()) * 1e3 / f64::from(DRAWS));
        let name = format!("new user data, and a new pipeline {pipeline_changes}");
        bench.add(
            Row::new("draws", name, format!("{DRAWS} draws"), puck, Unit::Nanoseconds)
                .native(native)
                .target(3.0),
        );
        Ok(())
    };
    CASES.into_iter().try_for_each(row)
}

fn colour(draw: u32) -> [f32; 4] {
    [draw as f32, draw as f32 + DRAWS as f32, 0.0, 1.0]
}

fn draws(period: u32) -> Commands {
    /// Four floats in order, and bounds that count bytes.
    const RAW_BUFFER: u32 = 0x3101_6fac;
    let mut commands = Commands::default();
    for draw in 0..DRAWS {
        if draw % period == 0 {
            let program = PROGRAMS + u64::from(1 + draw / period % 2) * PROGRAM_BYTES;
            commands.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, program);
        }
        let floats = [[1.0; 4], [0.0; 4], colour(draw)].map(|four| four.map(f32::to_bits));
        let data = [&[VERTICES.get() as u32, 0, 48, RAW_BUFFER], floats.as_flattened()].concat();
        commands.user_data(UserData::Gs, &data).draw(3);
    }
    commands
}

/// Draws triangles to one pixel of 32-bit floats.
fn state() -> Commands {
    const TRIANGLES: [u32; 2] = [4, 2];
    const FLOAT_32: [u32; 2] = [4, 7];
    const EXPORT_32_R: u32 = 1;
    const FOUR_COMPONENTS: u32 = 4;
    const NORMAL_COPY: [u32; 2] = [1, 0xcc];
    let transform = PaClVteCntl(0).with_vport_x_scale_ena(true).with_vport_y_scale_ena(true);
    let group = VgtGsOnchipCntl(0).with_es_verts_per_subgrp(128).with_gs_prims_per_subgrp(128);
    let mut commands = Commands::default();
    commands
        .set(VgtPrimitiveType(TRIANGLES[0]))
        .set(VgtGsOutPrimType(TRIANGLES[1]))
        .set(VgtShaderStagesEn(0).with_primgen_en(true).with_primgen_passthru_en(true))
        .set(group.with_gs_inst_prims_in_subgrp(128))
        .set(GeMaxOutputPerSubgroup(128))
        .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, PROGRAMS)
        .set(SpiShaderPgmRsrc1Gs(0).with_vgprs(3))
        .set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(16))
        .set(SpiShaderPosFormat(0).with_pos0_export_format(FOUR_COMPONENTS))
        .set(transform.with_vtx_w0_fmt(true))
        .set(PaClClipCntl(0).with_dx_clip_space_def(true))
        .set(PaSuScModeCntl(0))
        .set(PaClVportXscale(0).with_value(1.0))
        .set(PaClVportYscale(0).with_value(1.0))
        .set(SpiPsInputEna(0).with_persp_center_ena(true))
        .set(SpiPsInputAddr(SpiPsInputEna(0).with_persp_center_ena(true).0))
        .set(SpiPsInControl(0).with_num_interp(1))
        .set(SpiPsInputCntl(0))
        .set(SpiShaderColFormat(EXPORT_32_R))
        .set(CbShaderMask(1))
        .set(CbColorControl(0).with_mode(NORMAL_COPY[0]).with_rop3(NORMAL_COPY[1]))
        .set(CbBlendControl(0))
        .set_base::<CbColorBase, CbColorBaseExt>(0, TARGET)
        .set(CbColorInfo(0).with_format(FLOAT_32[0]).with_number_type(FLOAT_32[1]))
        .set(CbColorAttrib3(0).with_resource_type(1).with_resource_level(1).with_color_sw_mode(27));
    commands
}

struct Rig {
    vulkan: Vulkan,
    processor: Processor,
}

impl Rig {
    fn new(options: &Options) -> Result<Self> {
        let guest = Guest::Navi21;
        let mut rig =
            Self { vulkan: Vulkan::new(guest, options)?, processor: Processor::new(guest, Queue::Graphics) };
        rig.vulkan.map(GuestAddress::new(BASE), HostMemory::zeroed(SIZE)?)?;
        let triangle = [[0f32, 0.0, 0.5, 1.0], [2.0, 0.0, 0.5, 1.0], [0.0, 2.0, 0.5, 1.0]];
        rig.vulkan.write_as_cpu(VERTICES, bytemuck::cast_slice(&triangle))?;
        for (program, index) in [programs::VERTEX, programs::RED, programs::GREEN].into_iter().zip(0..) {
            rig.vulkan
                .write_as_cpu(PROGRAMS + index * PROGRAM_BYTES, bytemuck::cast_slice(&program.concat()))?;
        }
        rig.time(&state())?;
        Ok(rig)
    }

    /// Runs `commands` to their end, and returns how long it took to record them.
    fn time(&mut self, commands: &Commands) -> Result<Duration> {
        self.processor.submit(commands.place(self.vulkan.memory(), PACKETS)?);
        let start = Instant::now();
        self.vulkan.begin_submission();
        let progress = self.processor.run(&mut self.vulkan)?;
        let time = start.elapsed();
        ensure!(progress == Progress::Idle, "the packets did not run to their end");
        self.vulkan.finish()?;
        Ok(time)
    }

    fn check(&mut self, expected: f32) -> Result<()> {
        let (report, mut pixel) = (self.vulkan.report(), 0f32);
        self.vulkan.read_as_cpu(TARGET, bytemuck::bytes_of_mut(&mut pixel))?;
        ensure!(report.skipped.is_empty(), "draws were skipped: {:?}", report.skipped);
        ensure!((pixel - expected).abs() < 0.5, "the last draw left {pixel}, not {expected}");
        Ok(())
    }
}
