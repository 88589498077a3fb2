//! Running on the frontend's device, and losing it.

use puck_gpu::ash::vk;
use puck_gpu::{Commands, Comparison, DeviceError, Feature, Gpu, Opcode, Queue};
use puck_hardware::registers::*;

use super::*;

const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];

fn draws_red(mut machine: Machine) {
    let target = draw(&mut machine, SCREEN, RED);
    machine.run();
    machine.expect(&target, |texel| if texel.x < 3 { 0xff00_00ffu32 } else { 0 });
}

#[test]
fn several_gpus_draw_at_once_on_one_device_and_on_their_own() {
    let frontend = Frontend::new(&[]);
    let shared = on(&frontend);
    std::thread::scope(|scope| {
        for config in [shared.clone(), Config { guest: Guest::Ps5, ..shared.clone() }, config(Guest::Navi10)]
        {
            scope.spawn(move || draws_red(Machine::with(config)));
        }
    });
    assert!(frontend.calls("vkQueueSubmit") >= 2);
}

#[test]
fn what_the_frontend_did_not_enable_is_refused_by_name() {
    let frontend = Frontend::new(&[Feature::OcclusionQueryPrecise]);
    let mut machine = Machine::with(on(&frontend));
    let query = machine.buffer(&[0u64; 32]);
    machine.set(DbCountControl(0).with_zpass_enable(1)).count_samples(query.address);
    let skipped = machine.run_unchecked().skipped;
    assert!(skipped[0].reason.contains("occlusionQueryPrecise, which is not enabled"), "{skipped:?}");
}

#[test]
fn a_declaration_counts_single_structures_and_needs_their_extensions() {
    let frontend = Frontend::new(&[]);
    let core = vk::PhysicalDeviceFeatures::default().shader_int64(true).logic_op(true);
    let info = vk::DeviceCreateInfo::default().enabled_features(&core);
    let below = frontend.declare(&info).unwrap_err().to_string();
    assert!(below.contains("bufferDeviceAddress"), "{below}");

    let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default().buffer_device_address(true);
    let mut timelines = vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let mut uniforms =
        vk::PhysicalDeviceUniformBufferStandardLayoutFeatures::default().uniform_buffer_standard_layout(true);
    let mut latest = vk::PhysicalDeviceVulkan13Features::default()
        .synchronization2(true)
        .dynamic_rendering(true)
        .maintenance4(true)
        .shader_demote_to_helper_invocation(true)
        .shader_terminate_invocation(true);
    let mut no_extension = vk::PhysicalDeviceDepthClipEnableFeaturesEXT::default().depth_clip_enable(true);
    let info = info.push_next(&mut addresses).push_next(&mut timelines).push_next(&mut uniforms);
    let shared = frontend.declare(&info.push_next(&mut latest).push_next(&mut no_extension)).unwrap();
    let has = |feature| shared.features().any(|found| found == feature);
    assert!(has(Feature::LogicOp) && has(Feature::Subgroups) && Feature::FLOOR.iter().copied().all(has));
    assert!(
        !has(Feature::DepthClipEnable) && !has(Feature::GeometryShader) && !has(Feature::ExternalMemoryHost)
    );

    let mut machine = Machine::with(Config { shared_device: Some(shared), ..config(Guest::Navi21) });
    let result = machine.buffer(&[0u32; 2]);
    machine.compute_shader(
        [2, 1, 1],
        &result.raw(),
        "v_lshlrev_b32 v1, 2, v0\nbuffer_store_dword v1, v1, s[0:3], 0 offen",
    );
    machine.dispatch([1; 3]).run();
    assert_eq!(machine.read::<u32>(result), [0, 4]);
}

#[test]
fn an_indirect_draw_waits_for_its_arguments_if_the_driver_cannot_compile_their_shader() {
    let frontend = Frontend::new(&[]);
    let mut machine = Machine::with(on(&frontend));
    let table = machine.buffer(&[0u32; 4]);
    let source = "v_mov_b32 v0, 6\nv_mov_b32 v1, 1\nbuffer_store_dwordx2 v[0:1], off, s[0:3], 0";
    machine.compute_shader([1; 3], &table.raw(), source).dispatch([1; 3]);
    let target = draw(&mut machine, SCREEN, RED);
    machine.run();
    machine.expect(&target, |texel| if texel.x < 3 { 0xff00_00ffu32 } else { 0 });

    frontend.fail_in("vkCreateComputePipelines", vk::Result::ERROR_UNKNOWN);
    let (tried, [low, high]) = (frontend.calls("vkCreateComputePipelines"), table.pointer());
    machine.vertices(&rectangle(0..5, 0..8).map(|vertex| vertex.color(RED)));
    machine.packet(Opcode::SetBase, &[1, low, high]);
    for _ in 0..2 {
        let unused = UserData::Hs.row().offset.index();
        machine.dispatch([1; 3]).barrier().packet(Opcode::DrawIndirect, &[0, unused, unused + 1, 2]);
    }
    machine.run();
    machine.expect(&target, |texel| if texel.x < 5 { 0xff00_00ffu32 } else { 0 });
    assert_eq!(frontend.calls("vkCreateComputePipelines"), tried + 1);
}

fn is_lost<T>(result: Result<T, Error>) -> bool {
    matches!(result, Err(Error::Device(DeviceError::DeviceLost)))
}

fn submit(machine: &mut Machine, queue: Queue, commands: &Commands) -> puck_gpu::Fence {
    let placed = machine.buffer(commands.words());
    machine.gpu.submit(queue, &[commands.at(placed.address)])
}

fn assert_all_fails(gpu: &Gpu) {
    assert!(is_lost(gpu.submit(Queue::Compute(0), &[]).wait()) && is_lost(gpu.finish()));
    assert!(
        is_lost(gpu.map(0x1000.into(), 0x1000)) && is_lost(gpu.save_state(Vec::new(), Default::default()))
    );
}

#[test]
fn a_lost_device_fails_every_fence_and_call_and_a_new_gpu_works() {
    for function in ["vkQueueSubmit", "vkWaitForFences"] {
        let frontend = Frontend::new(&[]);
        let mut machine = Machine::with(on(&frontend));
        let label = machine.buffer(&[0u32]).address;
        let stalled =
            submit(&mut machine, Queue::Compute(1), Commands::default().wait(label, Comparison::Equal, 1));
        draw(&mut machine, SCREEN, RED);
        let commands = std::mem::take(&mut *machine);
        let placed = machine.buffer(commands.words());
        machine.gpu.wait_idle().unwrap();

        frontend.lose_in(function);
        assert!(is_lost(machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]).wait()));
        assert!(is_lost(stalled.wait()));
        assert_all_fails(&machine.gpu);
        assert_eq!(machine.gpu.report().draws, 1);
    }
    draws_red(Machine::new());
}

#[test]
fn a_loss_that_a_call_finds_fails_the_gpu_too() {
    let frontend = Frontend::new(&[]);
    let mut machine = Machine::with(on(&frontend));
    let target = machine.image(SCREEN);
    frontend.lose_in("vkQueueSubmit");
    assert!(is_lost(machine.gpu.present_image(&scanout(&target, PixelFormat::Rgba8), |_| ())));
    assert_all_fails(&machine.gpu);
}
