//! The Vulkan instance, and the validation layer's messages.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, OnceLock};

use ash::{ext, vk};
use parking_lot::Mutex;

use super::SharedDevice;
use crate::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// A broken stream can make the layer complain for ever.
const MAX_MESSAGES: usize = 1000;

/// The first instance is never destroyed, so that the drivers stay loaded. NVIDIA's can be loaded only about a dozen
/// times in one process.
static FIRST: OnceLock<(ash::Entry, vk::Instance)> = OnceLock::new();

type Messages = Mutex<Vec<String>>;

/// A Vulkan instance, and the loader that it came from.
pub struct Instance {
    raw: ash::Instance,
    /// The functions of VK_EXT_debug_utils, if it is enabled.
    pub(super) debug_utils: Option<ext::debug_utils::Instance>,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    messages: Arc<Messages>,
    source: Source,
}

/// What keeps an instance's functions valid.
enum Source {
    Loader { _entry: ash::Entry },
    Frontend { _lent: Box<SharedDevice> },
}

impl Instance {
    pub(super) fn new(validation: bool) -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and `_entry` keeps it loaded while it is used.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| Error::Loader(error.to_string()))?;
        let application =
            vk::ApplicationInfo::default().engine_name(c"Puck").api_version(vk::API_VERSION_1_3);
        // SAFETY: no layer is named.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        let has_names = offered.iter().any(|one| one.extension_name_as_c_str() == Ok(ext::debug_utils::NAME));
        let layers = [VALIDATION_LAYER.as_ptr()];
        let extensions = [ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let info = match validation {
            true => {
                info.enabled_layer_names(&layers).enabled_extension_names(&extensions).push_next(&mut checks)
            }
            false => info.enabled_extension_names(&extensions[..usize::from(has_names)]),
        };
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidationLayer,
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => Error::NoDevice,
            other => other.into(),
        })?;
        let debug_utils = (validation || has_names).then(|| ext::debug_utils::Instance::new(&entry, &raw));
        FIRST.get_or_init(|| (entry.clone(), raw.handle()));
        let source = Source::Loader { _entry: entry };
        Self { raw, debug_utils, messenger: None, messages: Arc::default(), source }.listening(validation)
    }

    /// The frontend's instance, which has its own layers. With `validation`, what they say is kept.
    pub(super) fn lent(shared: &SharedDevice, validation: bool) -> Result<Self> {
        let (raw, source) = (shared.instance.clone(), Source::Frontend { _lent: Box::new(shared.clone()) });
        // SAFETY: the frontend vouched for the function and the instance.
        let entry = unsafe { ash::Entry::from_static_fn(shared.functions.clone()) };
        // SAFETY: as above. An extension that is not enabled has no functions.
        let function =
            unsafe { entry.get_instance_proc_addr(raw.handle(), c"vkCreateDebugUtilsMessengerEXT".as_ptr()) };
        let debug_utils = function.map(|_| ext::debug_utils::Instance::new(&entry, &raw));
        Self { raw, debug_utils, messenger: None, messages: Arc::default(), source }.listening(validation)
    }

    /// Whether the frontend made the instance and its device, and will destroy them.
    pub(super) fn is_lent(&self) -> bool {
        matches!(self.source, Source::Frontend { .. })
    }

    fn listening(mut self, validation: bool) -> Result<Self> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        if !validation {
            return Ok(self);
        }
        let debug = self.debug_utils.as_ref().ok_or(Error::NoDebugUtils)?;
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data(Arc::as_ptr(&self.messages).cast_mut().cast());
        // SAFETY: the extension is enabled, and `messages` outlives the messenger.
        self.messenger = Some(unsafe { debug.create_debug_utils_messenger(&info, None) }?);
        Ok(self)
    }

    /// What the validation layer has said so far.
    pub fn messages(&self) -> Vec<String> {
        self.messages.lock().clone()
    }
}

impl std::ops::Deref for Instance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.raw
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device owns its instance and is destroyed first.
        unsafe {
            if let (Some(debug), Some(messenger)) = (&self.debug_utils, &self.messenger) {
                debug.destroy_debug_utils_messenger(*messenger, None);
            }
            if !self.is_lent() && FIRST.get().is_some_and(|(_, first)| *first != self.raw.handle()) {
                self.raw.destroy_instance(None);
            }
        }
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid callback data, and the pointer that `listening` gave it.
    let (message, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    let message = message.unwrap_or_default().to_string_lossy();
    let mut messages = messages.lock();
    if messages.len() < MAX_MESSAGES {
        tracing::error!("[gpu] {message}");
        messages.push(message.into_owned());
    }
    vk::FALSE
}
