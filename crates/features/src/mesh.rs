//! The limits that every device with mesh shaders has. Puck keeps within them.

/// `maxMeshWorkGroupInvocations`
pub const INVOCATIONS: u32 = 128;
/// `maxMeshWorkGroupTotalCount`
pub const GROUPS: u32 = 1 << 22;
/// So many workgroups have a place along x and y, in rows of this length.
pub const ROW_GROUPS: u32 = 4096;
/// `maxMeshSharedMemorySize`
pub const SHARED_BYTES: u32 = 28 << 10;
/// `maxMeshOutputVertices` and `maxMeshOutputPrimitives`
pub const OUTPUTS: u32 = 256;
/// `maxMeshOutputComponents`
pub const OUTPUT_COMPONENTS: u32 = 128;
/// `maxMeshOutputMemorySize`
pub const OUTPUT_BYTES: u32 = 32 << 10;
/// `meshOutputPerVertexGranularity` and `meshOutputPerPrimitiveGranularity`
pub const GRANULARITY: u32 = 32;
