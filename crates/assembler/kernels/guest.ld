SECTIONS { .text 0 : { *(.start) *(.text*) *(.rodata*) } /DISCARD/ : { *(.note*) } }
