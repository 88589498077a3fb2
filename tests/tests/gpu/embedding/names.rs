//! What a debugger is told.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::{Mutex, OnceLock};

use puck_command_processor::Marker;
use puck_gpu::ash::vk;

use super::*;

static INSTANCE_LOOKUP: OnceLock<vk::PFN_vkGetInstanceProcAddr> = OnceLock::new();
static DEVICE_LOOKUP: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();
/// What the one tool says that it is for.
static PURPOSE: Mutex<vk::ToolPurposeFlags> = Mutex::new(vk::ToolPurposeFlags::VALIDATION);
static LABELS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static NAMES: Mutex<Vec<(vk::ObjectType, String)>> = Mutex::new(Vec::new());

fn text(text: Option<&CStr>) -> String {
    text.unwrap().to_str().expect("Vulkan's strings are UTF-8").to_owned()
}

unsafe extern "system" fn label<const BEGINS: bool>(
    _: vk::CommandBuffer,
    label: &vk::DebugUtilsLabelEXT<'_>,
) {
    // SAFETY: a label has a string.
    let name = text(unsafe { label.label_name_as_c_str() });
    LABELS.lock().unwrap().push(if BEGINS { name + " {" } else { name });
}

extern "system" fn end(_: vk::CommandBuffer) {
    LABELS.lock().unwrap().push("}".to_owned());
}

unsafe extern "system" fn name(_: vk::Device, info: &vk::DebugUtilsObjectNameInfoEXT<'_>) -> vk::Result {
    // SAFETY: the name is a string.
    NAMES.lock().unwrap().push((info.object_type, text(unsafe { info.object_name_as_c_str() })));
    vk::Result::SUCCESS
}

extern "system" fn tools(
    _: vk::PhysicalDevice,
    count: &mut u32,
    first: Option<&mut vk::PhysicalDeviceToolProperties<'_>>,
) -> vk::Result {
    *count = 1;
    first.into_iter().for_each(|tool| tool.purposes = *PURPOSE.lock().unwrap());
    vk::Result::SUCCESS
}

unsafe extern "system" fn device_lookup(
    device: vk::Device,
    function: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a string, and each function has the signature of its name.
    unsafe {
        transmute::<*const (), vk::PFN_vkVoidFunction>(match CStr::from_ptr(function).to_bytes() {
            b"vkCmdBeginDebugUtilsLabelEXT" => label::<true> as *const (),
            b"vkCmdInsertDebugUtilsLabelEXT" => label::<false> as *const (),
            b"vkCmdEndDebugUtilsLabelEXT" => end as *const (),
            b"vkSetDebugUtilsObjectNameEXT" => name as *const (),
            _ => return DEVICE_LOOKUP.wait()(device, function),
        })
    }
}

unsafe extern "system" fn instance_lookup(
    instance: vk::Instance,
    function: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe {
        let real = INSTANCE_LOOKUP.wait()(instance, function);
        transmute::<*const (), vk::PFN_vkVoidFunction>(match CStr::from_ptr(function).to_bytes() {
            b"vkGetPhysicalDeviceToolProperties" => tools as *const (),
            b"vkGetDeviceProcAddr" => {
                DEVICE_LOOKUP
                    .get_or_init(|| transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkGetDeviceProcAddr>(real));
                device_lookup as *const ()
            }
            _ => return real,
        })
    }
}

/// Draws in nested regions, one of which outlasts its submission. Returns the first target's address.
fn marked_work(config: Config) -> String {
    let mut machine = Machine::with(config);
    machine.marker(Marker::Pop).marker(Marker::Push(b"frame")).marker(Marker::Push(b"caf\xe9 <b>"));
    let target = draw(&mut machine, SCREEN, [1.0; 4]);
    machine.marker(Marker::Pop).marker(Marker::Push(b"empty")).marker(Marker::Pop);
    draw(&mut machine, SCREEN, [0.5; 4]);
    machine.run();
    draw(&mut machine, SCREEN, [0.0; 4]);
    machine.run();
    target.memory.address.to_string()
}

#[test]
fn a_debugger_gets_markers_as_regions_and_addresses_as_names() {
    let mut frontend = Frontend::new(&[]);
    INSTANCE_LOOKUP.get_or_init(|| frontend.handles.get_instance_proc_addr);
    frontend.handles.get_instance_proc_addr = instance_lookup;
    marked_work(on(&frontend));
    assert!(LABELS.lock().unwrap().is_empty() && NAMES.lock().unwrap().is_empty());

    *PURPOSE.lock().unwrap() = vk::ToolPurposeFlags::TRACING;
    let target = marked_work(on(&frontend));
    let labels = LABELS.lock().unwrap();
    let shapes: Vec<_> = labels.iter().map(|label| label.split(" at 0x").next().unwrap()).collect();
    let draw = "DRAW_INDEX_AUTO";
    assert_eq!(shapes, ["frame {", "caf\u{fffd} <b> {", draw, "}", draw, "}", "frame {", draw, "}"]);
    let names = NAMES.lock().unwrap();
    assert!(names.contains(&(vk::ObjectType::IMAGE, format!("surface {target}"))), "{names:?}");
    for kind in [vk::ObjectType::BUFFER, vk::ObjectType::SHADER_MODULE, vk::ObjectType::PIPELINE] {
        assert!(
            names.iter().any(|(found, name)| *found == kind && name.contains("1234")),
            "{kind:?}: {names:?}"
        );
    }
}

#[test]
fn names_and_labels_are_valid_vulkan_however_deep_the_markers_go() {
    marked_work(Config { debug_names: true, ..config(Guest::Navi21) });
    let mut machine = Machine::with(Config { debug_names: true, ..config(Guest::Ps5) });
    for _ in 0..1000 {
        machine.marker(Marker::Push(&[b'x'; 1000]));
    }
    draw(&mut machine, SCREEN, [1.0; 4]);
    assert_eq!(machine.run().draws, 1);
}
