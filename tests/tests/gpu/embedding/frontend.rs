//! A frontend's own Vulkan device, whose calls are counted and can be made to fail.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, LazyLock, Mutex};

use puck_gpu::ash::vk::Handle;
use puck_gpu::ash::{self, vk};
use puck_gpu::{DeviceHandles, DeviceRequest, Error, Feature, Guest, SharedDevice};

// SAFETY: this loads the system's Vulkan loader.
static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());

/// What has been done to a device, by the key that it shares with its queues and command buffers.
static WATCHED: LazyLock<Mutex<HashMap<usize, Watched>>> = LazyLock::new(Mutex::default);

struct Watched {
    real: ash::Device,
    real_lookup: vk::PFN_vkGetDeviceProcAddr,
    calls: HashMap<&'static str, i64>,
    failing: Option<(&'static str, vk::Result)>,
}

/// The loader starts each dispatchable object with a pointer to its device's table of functions.
fn key(handle: impl Handle) -> usize {
    // SAFETY: the callers pass live devices, queues and command buffers.
    unsafe { *(handle.as_raw() as *const usize) }
}

fn watched<R>(handle: impl Handle, look: impl FnOnce(&mut Watched) -> R) -> R {
    look(WATCHED.lock().unwrap().get_mut(&key(handle)).unwrap())
}

/// What a function returns when it fails, if it can say so.
trait Failure: Sized {
    fn of(result: vk::Result) -> Option<Self>;
}

impl Failure for () {
    fn of(_: vk::Result) -> Option<Self> {
        None
    }
}

impl Failure for vk::Result {
    fn of(result: vk::Result) -> Option<Self> {
        Some(result)
    }
}

macro_rules! interpose {
    ($($name:literal $function:ident($first:ty $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        $(unsafe extern "system" fn $function(handle: $first $(, $argument: $type)*) -> $result {
            let (real, failure) = watched(handle, |device| {
                *device.calls.entry($name).or_default() += 1;
                (device.real.fp_v1_0().$function, device.failing.filter(|&(name, _)| name == $name))
            });
            // SAFETY: the arguments are passed on as they came.
            failure.and_then(|(_, result)| <$result>::of(result)).unwrap_or_else(|| unsafe { real(handle $(, $argument)*) })
        })*

        fn interposed(name: &CStr) -> Option<*const ()> {
            match name.to_str() {
                $(Ok($name) => Some($function as *const ()),)*
                _ => None,
            }
        }
    };
}

type Callbacks = *const vk::AllocationCallbacks<'static>;

interpose! {
    "vkQueueSubmit" queue_submit(vk::Queue, a: u32, b: *const vk::SubmitInfo<'static>, c: vk::Fence) -> vk::Result;
    "vkWaitForFences" wait_for_fences(vk::Device, a: u32, b: *const vk::Fence, c: u32, d: u64) -> vk::Result;
    "vkCreateBuffer" create_buffer(vk::Device, a: *const vk::BufferCreateInfo<'static>, b: Callbacks, c: *mut vk::Buffer) -> vk::Result;
    "vkDestroyBuffer" destroy_buffer(vk::Device, a: vk::Buffer, b: Callbacks) -> ();
    "vkCreateImage" create_image(vk::Device, a: *const vk::ImageCreateInfo<'static>, b: Callbacks, c: *mut vk::Image) -> vk::Result;
    "vkDestroyImage" destroy_image(vk::Device, a: vk::Image, b: Callbacks) -> ();
    "vkAllocateMemory" allocate_memory(vk::Device, a: *const vk::MemoryAllocateInfo<'static>, b: Callbacks, c: *mut vk::DeviceMemory) -> vk::Result;
    "vkFreeMemory" free_memory(vk::Device, a: vk::DeviceMemory, b: Callbacks) -> ();
    "vkCreateComputePipelines" create_compute_pipelines(vk::Device, a: vk::PipelineCache, b: u32, c: *const vk::ComputePipelineCreateInfo<'static>, d: Callbacks, e: *mut vk::Pipeline) -> vk::Result;
    "vkCmdDispatch" cmd_dispatch(vk::CommandBuffer, a: u32, b: u32, c: u32) -> ();
    "vkCmdCopyBufferToImage" cmd_copy_buffer_to_image(vk::CommandBuffer, a: vk::Buffer, b: vk::Image, c: vk::ImageLayout, d: u32, e: *const vk::BufferImageCopy) -> ();
    "vkCmdCopyImageToBuffer" cmd_copy_image_to_buffer(vk::CommandBuffer, a: vk::Image, b: vk::ImageLayout, c: vk::Buffer, d: u32, e: *const vk::BufferImageCopy) -> ();
}

unsafe extern "system" fn device_lookup(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a string, and each interposed function has the signature of its name.
    unsafe {
        match interposed(CStr::from_ptr(name)) {
            Some(function) => std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(function),
            None => watched(device, |device| device.real_lookup)(device, name),
        }
    }
}

unsafe extern "system" fn instance_lookup(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe {
        match CStr::from_ptr(name) == c"vkGetDeviceProcAddr" {
            true => std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(device_lookup as *const ()),
            false => ENTRY.get_instance_proc_addr(instance, name),
        }
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the list that it was given.
    let (message, messages) =
        unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Vec<String>>>()) };
    messages.lock().unwrap().push(format!("{message:?}"));
    vk::FALSE
}

/// Dropping it destroys the device, and checks that the validation layer has found nothing, not even a leak.
pub struct Frontend {
    pub instance: ash::Instance,
    pub device: ash::Device,
    pub handles: DeviceHandles,
    without: Vec<Feature>,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Mutex<Vec<String>>>,
    /// Shared with whatever Puck has of the device.
    owner: Arc<()>,
}

fn create_instance() -> ash::Instance {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
    let extensions = [ash::ext::debug_utils::NAME.as_ptr(), ash::ext::validation_features::NAME.as_ptr()];
    let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
    let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let info = match puck_tests::config(Guest::Navi21).validation {
        true => info.enabled_layer_names(&layers).enabled_extension_names(&extensions).push_next(&mut checks),
        false => info.enabled_extension_names(&extensions[..1]),
    };
    // SAFETY: `info` is valid.
    unsafe { ENTRY.create_instance(&info, None) }.unwrap()
}

/// Shows `make` the physical device, the queue family and the create info of a device without some features.
fn describe<R>(
    instance: &ash::Instance,
    without: &[Feature],
    make: impl FnOnce(vk::PhysicalDevice, u32, &vk::DeviceCreateInfo<'_>) -> R,
) -> R {
    let name = puck_tests::config(Guest::Navi21).device;
    // SAFETY: the instance is of Vulkan 1.3.
    let mut request = unsafe { DeviceRequest::choose(instance, name.as_deref(), without) }.unwrap();
    let (physical, family) = (request.physical_device, request.queue_family);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let extensions: Vec<_> = request.extensions.iter().map(|name| name.as_ptr()).collect();
    let info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    make(physical, family, &info.push_next(&mut request.features()))
}

impl Frontend {
    /// A device with all that Puck asks for, but `without`.
    pub fn new(without: &[Feature]) -> Self {
        let (instance, messages) = (create_instance(), Box::<Mutex<Vec<String>>>::default());
        let listener = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(
                vk::DebugUtilsMessageSeverityFlagsEXT::WARNING | vk::DebugUtilsMessageSeverityFlagsEXT::ERROR,
            )
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data(std::ptr::from_ref(&*messages).cast_mut().cast());
        let debug = ash::ext::debug_utils::Instance::new(&ENTRY, &instance);
        // SAFETY: the list outlives the messenger.
        let messenger = unsafe { debug.create_debug_utils_messenger(&listener, None) }.unwrap();
        // SAFETY: the create info is Puck's request, with one queue.
        let (device, handles) = describe(&instance, without, |physical_device, queue_family, info| unsafe {
            let device = instance.create_device(physical_device, info, None).unwrap();
            let handles = DeviceHandles {
                get_instance_proc_addr: instance_lookup,
                instance: instance.handle(),
                physical_device,
                device: device.handle(),
                queue_family,
                queue: device.get_device_queue(queue_family, 0),
            };
            (device, handles)
        });
        let (real, real_lookup) = (device.clone(), instance.fp_v1_0().get_device_proc_addr);
        let watched = Watched { real, real_lookup, calls: HashMap::new(), failing: None };
        WATCHED.lock().unwrap().insert(key(device.handle()), watched);
        Self {
            instance,
            device,
            handles,
            without: without.to_vec(),
            messenger,
            messages,
            owner: Arc::new(()),
        }
    }

    /// Declares the device as it was created.
    pub fn share(&self) -> Result<SharedDevice, Error> {
        describe(&self.instance, &self.without, |_, _, info| self.declare(info))
    }

    /// Declares the device as if it had been created with `info`, which must enable no more than it has.
    pub fn declare(&self, info: &vk::DeviceCreateInfo<'_>) -> Result<SharedDevice, Error> {
        // SAFETY: dropping the frontend checks that Puck has let go of the owner.
        Ok(unsafe { SharedDevice::new(self.handles, info, self.owner.clone()) }?)
    }

    /// How often Puck has called an interposed function.
    pub fn calls(&self, function: &str) -> i64 {
        watched(self.device.handle(), |device| device.calls.get(function).copied().unwrap_or(0))
    }

    /// How many buffers, images and blocks of memory Puck has.
    pub fn objects(&self) -> i64 {
        let pairs = [
            ("vkCreateBuffer", "vkDestroyBuffer"),
            ("vkCreateImage", "vkDestroyImage"),
            ("vkAllocateMemory", "vkFreeMemory"),
        ];
        pairs.iter().map(|(create, destroy)| self.calls(create) - self.calls(destroy)).sum()
    }

    /// Makes `function` say that the device is lost, from now on.
    pub fn lose_in(&self, function: &'static str) {
        self.fail_in(function, vk::Result::ERROR_DEVICE_LOST);
    }

    /// Makes `function` return `result`, from now on.
    pub fn fail_in(&self, function: &'static str, result: vk::Result) {
        watched(self.device.handle(), |device| device.failing = Some((function, result)));
    }
}

impl Drop for Frontend {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        assert_eq!((Arc::strong_count(&self.owner), self.objects()), (1, 0), "Puck still has the device");
        // SAFETY: nothing else has the device or the instance.
        unsafe {
            self.device.destroy_device(None);
            ash::ext::debug_utils::Instance::new(&ENTRY, &self.instance)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
        assert_eq!(*self.messages.lock().unwrap(), [""; 0]);
    }
}
