cmake_minimum_required(VERSION 3.20)
project(Frontend LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Puck 0.1 REQUIRED)

add_executable(frontend frontend.cpp)
target_link_libraries(frontend PRIVATE Puck::puck)

add_executable(frontend-static frontend.cpp)
target_link_libraries(frontend-static PRIVATE Puck::puck_static)
