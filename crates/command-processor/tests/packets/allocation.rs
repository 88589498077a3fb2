use puck_command_processor::IndexType;
use puck_hardware::registers::{DbDepthControl, UserData};

use super::*;

#[test]
fn setting_registers_and_drawing_allocate_nothing() {
    let Rig { mut processor, backend: Recorder { mut memory, .. } } = Rig::new();
    let mut stream = commands();
    for draw in 0..500 {
        stream.set(DbDepthControl(draw)).user_data(UserData::Gs, &[draw; 4]).draw(3);
        stream.draw_indexed(DATA, IndexType::U16, 3).dispatch([1; 3], 64);
    }
    let buffer = stream.place(&memory, COMMANDS).unwrap();
    let mut run = || {
        processor.submit(buffer);
        assert_eq!(processor.run(&mut memory), Ok(Progress::Idle));
    };
    run();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}
